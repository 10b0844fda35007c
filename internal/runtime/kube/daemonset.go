package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
)

// DaemonSetGone reports whether the DaemonSet "NAMESPACE/NAME" is deleted, or being deleted.
func DaemonSetGone(ctx context.Context, kubeconfig, daemonSet string) (bool, error) {
	c, err := newClient(kubeconfig, "")
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	namespace, name, _ := strings.Cut(daemonSet, "/")
	// As JSON, since the client knows no type outside the core group.
	result := c.rest.Get().AbsPath("/apis/apps/v1").Namespace(namespace).Resource("daemonsets").Name(name).
		SetHeader("Accept", apiruntime.ContentTypeJSON).Do(ctx)
	var found metav1.PartialObjectMetadata
	if err = result.Error(); err == nil {
		body, _ := result.Raw()
		err = json.Unmarshal(body, &found)
	}
	switch {
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err): // Not a proxy's 404.
		return true, nil
	case err != nil:
		return false, fmt.Errorf("read DaemonSet %s: %w", daemonSet, err)
	}
	return found.DeletionTimestamp != nil, nil
}
