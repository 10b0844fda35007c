package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictd/evictd/internal/cluster"
)

// pluginName is the program that "kubectl evictd" runs.
const pluginName = "kubectl-evictd"

func newClusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster", Short: "Look at the agents of a whole Kubernetes cluster, and at what they did", Args: noArguments,
		Long: `Cluster reads the API server with your kubeconfig, and takes kubectl's flags for it.
It changes nothing. Under the name ` + pluginName + ` the program is this command alone,
so that it runs as "kubectl evictd".`,
		Example: `  evictd cluster nodes
  evictd cluster history --since 7d --summary
  evictd cluster explain -n shop web-5d9c7b-x2x4z
  evictd cluster check --context production`,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	access := addClusterFlags(cmd.PersistentFlags())
	cmd.AddCommand(newClusterNodesCommand(access), newClusterHistoryCommand(access), newClusterExplainCommand(access), newClusterCheckCommand(access))
	return cmd
}

// newPluginCommand can start no agent. It also takes the words "kubectl evictd cluster".
func newPluginCommand() *cobra.Command {
	root, spelt := newClusterCommand(), newClusterCommand()
	root.Use, root.Annotations = pluginName, map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl evictd"}
	root.Example = strings.ReplaceAll(root.Example, "evictd cluster", "kubectl evictd")
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd, spelt.Hidden = true, true, true, true
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(spelt, newVersionCommand())
	return root
}

// clusterAccess is the way to the API server, as kubectl finds it.
type clusterAccess struct {
	rules         *clientcmd.ClientConfigLoadingRules
	overrides     clientcmd.ConfigOverrides
	allNamespaces bool
	pageSize      positive
}

func addClusterFlags(flags *pflag.FlagSet) *clusterAccess {
	a := &clusterAccess{rules: clientcmd.NewDefaultClientConfigLoadingRules(), pageSize: cluster.PageSize}
	a.rules.MigrationRules = nil // They would write to the caller's home.
	flags.StringVar(&a.rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, else ~/.kube/config, else the pod's service account)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&a.overrides, flags, names)
	flags.BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "read every namespace, whatever the context names")
	flags.Var(&a.pageSize, "chunk-size", "ask for this `number` of objects at a time")
	flags.Lookup("namespace").Usage = "read only this namespace (default: the context's, else all that you may read)"
	flags.Lookup("request-timeout").Usage = "how long to wait for one request; 0 means a minute"
	// They work, but would bury the others in the help.
	listed := []string{"kubeconfig", "context", "namespace", "all-namespaces", "as", "chunk-size", "request-timeout"}
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(listed, flag.Name) })
	return a
}

func (a *clusterAccess) config() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(a.rules, &a.overrides)
}

func (a *clusterAccess) connect() (*cluster.Client, error) {
	if namespace := a.overrides.Context.Namespace; namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, usageError{fmt.Errorf("--namespace: %.80q is not the name of a namespace", namespace)}
	}
	config, err := a.config().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("there is none that names a cluster; give --kubeconfig, or set KUBECONFIG")
	}
	if err != nil {
		return nil, usageError{fmt.Errorf("kubeconfig: %w", err)}
	}
	client, err := cluster.NewClient(config, int(a.pageSize))
	if err != nil {
		return nil, usageError{fmt.Errorf("kubeconfig: %w", err)}
	}
	return client, nil
}

// inScope reads the namespace that the flags or the context name. Where they name none it reads all, as a team that
// forgot -A would take a dry run for harmless. A caller who may not gets the default namespace, as from kubectl.
func (a *clusterAccess) inScope(read func(namespace string) error) (namespace string, err error) {
	namespace, given, err := a.config().Namespace()
	switch {
	case err != nil:
		return "", usageError{fmt.Errorf("kubeconfig: %w", err)}
	case a.allNamespaces:
		return "", read("")
	case given || namespace != metav1.NamespaceDefault:
		return namespace, read(namespace)
	}
	if err := read(""); !cluster.Forbidden(err) {
		return "", err
	}
	if err = read(namespace); cluster.Forbidden(err) {
		err = fmt.Errorf("%w\nname a namespace that you may read with -n", err)
	}
	return namespace, err
}

// kubectl returns a command line that reaches the same cluster.
func (a *clusterAccess) kubectl(args []string) string {
	words := []string{"kubectl"}
	for _, flag := range [][2]string{
		{"--kubeconfig", a.rules.ExplicitPath}, {"--context", a.overrides.CurrentContext},
		{"--cluster", a.overrides.Context.Cluster}, {"--server", a.overrides.ClusterInfo.Server},
	} {
		if flag[1] != "" {
			words = append(words, flag[0], shellWord(flag[1]))
		}
	}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

func describeScope(namespace string) string {
	if namespace == "" {
		return "the cluster"
	}
	return "the namespace " + namespace
}

// nodeSelector is the flag -l.
type nodeSelector string

func addSelectorFlag(cmd *cobra.Command) *nodeSelector {
	selector := new(nodeSelector)
	cmd.Flags().VarP(selector, "selector", "l", "only the nodes whose labels match, as in pool=batch")
	return selector
}

func (s *nodeSelector) String() string { return string(*s) }
func (*nodeSelector) Type() string     { return "selector" }

func (s *nodeSelector) Set(text string) error {
	if len(text) > maxFilterLength {
		return fmt.Errorf("it is longer than %d bytes", maxFilterLength)
	}
	_, err := labels.Parse(text)
	*s = nodeSelector(text)
	return err
}

func warnOfEach(gaps []string) {
	for _, gap := range gaps {
		warn("%s", gap)
	}
}
