// Package cluster reads what the agents of a Kubernetes cluster have reported. It needs only the API
// server, and changes nothing. Whatever text it returns may have been written by any tenant.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

const (
	// PageSize is the usual number of objects to ask for at once.
	PageSize = 500
	// maxObjects bounds one list. Kubernetes is made for 150,000 pods.
	maxObjects = 500_000
	// listAttempts is how often a list is begun whose continue token expires with no other on offer.
	listAttempts = 3
	// requestTimeout is that of one page, unless the caller gives another.
	requestTimeout = time.Minute
)

// Client is safe for concurrent use.
type Client struct {
	rest     *rest.RESTClient
	pageSize int
}

// NewClient contacts nobody.
func NewClient(config *rest.Config, pageSize int) (*Client, error) {
	scheme := apiruntime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.PodList{}, &corev1.NodeList{}, &corev1.EventList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent, config.WarningHandler = "evictd-cluster", rest.NoWarnings{}
	// Each list has one request at a time.
	config.QPS, config.Timeout = -1, cmp.Or(config.Timeout, requestTimeout)
	connection, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("make a client of the API server: %w", err)
	}
	return &Client{connection, pageSize}, nil
}

// query is a list of objects. With no namespace it covers them all.
type query struct {
	// group is GROUP/VERSION, or empty for the core group.
	group, resource, namespace string
	fields, labels             string
}

func (c *Client) request(q query) *rest.Request {
	request := c.rest.Get()
	if q.group != "" {
		request.AbsPath("/apis", q.group)
	}
	request.NamespaceIfScoped(q.namespace, q.namespace != "").Resource(q.resource).Param("limit", strconv.Itoa(c.pageSize))
	if q.fields != "" {
		request.Param("fieldSelector", q.fields)
	}
	if q.labels != "" {
		request.Param("labelSelector", q.labels)
	}
	return request
}

// pageReader makes one request, and returns its objects and the token for the next.
type pageReader[T any] func(context.Context, *rest.Request) (items []T, next string, err error)

// coreList is sent as protobuf, which decodes several times faster than JSON.
func coreList[T any](ctx context.Context, request *rest.Request, into apiruntime.Object, items *[]T, meta *metav1.ListMeta) ([]T, string, error) {
	err := request.SetHeader("Accept", apiruntime.ContentTypeProtobuf+","+apiruntime.ContentTypeJSON).Do(ctx).Into(into)
	return *items, meta.Continue, err
}

func readNodes(ctx context.Context, request *rest.Request) ([]corev1.Node, string, error) {
	var page corev1.NodeList
	return coreList(ctx, request, &page, &page.Items, &page.ListMeta)
}

func readPods(ctx context.Context, request *rest.Request) ([]corev1.Pod, string, error) {
	var page corev1.PodList
	return coreList(ctx, request, &page, &page.Items, &page.ListMeta)
}

func readEvents(ctx context.Context, request *rest.Request) ([]corev1.Event, string, error) {
	var page corev1.EventList
	return coreList(ctx, request, &page, &page.Items, &page.ListMeta)
}

// readJSON reads the few fields that are needed of another group, whose types are not linked in.
func readJSON[T any](ctx context.Context, request *rest.Request) ([]T, string, error) {
	result := request.SetHeader("Accept", apiruntime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, "", err
	}
	var page struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []T             `json:"items"`
	}
	body, _ := result.Raw()
	err := json.Unmarshal(body, &page)
	return page.Items, page.Metadata.Continue, err
}

// list holds one page at a time, and returns what reduce keeps of each object.
func list[T, R any](ctx context.Context, c *Client, q query, read pageReader[T], reduce func(*T) (R, bool)) (kept []R, err error) {
	for next, count, attempt := "", 0, 1; ; {
		request, continued := c.request(q), next
		if continued != "" {
			request.Param("continue", continued)
		}
		var items []T
		items, next, err = read(ctx, request)
		if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && continued != "" && apierrors.IsResourceExpired(err) {
			// The API server offers to go on from the same key, in a later state of the cluster.
			if next = expired.ErrStatus.Continue; next != "" && next != continued {
				continue
			}
			if attempt++; attempt <= listAttempts {
				kept, next, count = nil, "", 0
				continue
			}
		}
		if count += len(items); count > maxObjects {
			err = fmt.Errorf("there are more than %d", maxObjects)
		}
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", q.resource, err)
		}
		for i := range items {
			if reduced, wanted := reduce(&items[i]); wanted {
				kept = append(kept, reduced)
			}
		}
		if next == "" {
			return kept, nil
		}
	}
}

// Forbidden reports whether an error is for want of a right.
func Forbidden(err error) bool { return apierrors.IsForbidden(err) }
