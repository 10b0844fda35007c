package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/evictd/evictd/pod"
)

// callTimeout is the deadline of every call but a watch.
const callTimeout = 10 * time.Second

// object is a JSON object in a patch.
type object = map[string]any

// client speaks to the core group of the API server, about one node.
type client struct {
	rest *rest.RESTClient
	node string
	// config has the credentials.
	config *rest.Config
}

// What client-go would print is also returned, and is logged once by the caller. The logger cannot be set
// while another client is at work.
func init() { klog.SetLogger(klog.Logger{}) }

// newClient contacts nobody. Without a kubeconfig it uses the pod's service account.
func newClient(kubeconfig, node string) (*client, error) {
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	scheme := apiruntime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{}, &corev1.PodList{}, &corev1.Node{}, &corev1.NodeList{}, &corev1.Event{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = apiruntime.ContentTypeProtobuf
	config.UserAgent, config.WarningHandler = component, rest.NoWarnings{}
	// Each caller paces itself, so that a kill never queues behind a report.
	config.QPS = -1
	connection, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("make a client of the API server: %w", err)
	}
	return &client{connection, node, config}, nil
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("outside a pod it needs --kubeconfig")
		}
		return config, err
	}
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", kubeconfig, err)
	}
	return config, nil
}

// call makes one attempt, and decodes the answer unless into is nil.
func call(ctx context.Context, request *rest.Request, into apiruntime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result := request.MaxRetries(0).Do(ctx)
	if into == nil {
		return result.Error()
	}
	return result.Into(into)
}

func (c *client) patch(kind types.PatchType, patch object) *rest.Request {
	body, _ := json.Marshal(patch) // It holds only API types and text.
	return c.rest.Patch(kind).Body(body)
}

func onPod(request *rest.Request, ref pod.Ref) *rest.Request {
	return request.Namespace(ref.Namespace).Resource("pods").Name(ref.Name)
}

func (c *client) onNode(request *rest.Request) *rest.Request {
	return request.Resource("nodes").Name(c.node)
}

// getPod returns nil if the API server says that the pod has gone, or that another has its name.
func (c *client) getPod(ctx context.Context, ref pod.Ref) (found *corev1.Pod, err error) {
	found = &corev1.Pod{}
	switch err := call(ctx, onPod(c.rest.Get(), ref), found); {
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err): // Not a proxy's 404.
		return nil, nil
	case err != nil:
		return nil, err
	case string(found.UID) != ref.UID:
		return nil, nil
	}
	return found, nil
}

// unlessGone drops an error that only says that the pod is no more. A conflict can have
// other causes, so the API server is asked.
func (c *client) unlessGone(ctx context.Context, ref pod.Ref, err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		if found, failure := c.getPod(ctx, ref); found == nil && failure == nil {
			return nil
		}
	}
	return err
}
