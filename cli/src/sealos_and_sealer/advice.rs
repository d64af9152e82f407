//! caulk's way to do what the other commands and flags of sealos and sealer do.

/// The advice for a command that caulk lacks. `typed` may go on with its arguments.
pub(super) fn on_command(typed: &str) -> Option<&'static str> {
    let is_meant = |name: &str| format!("{typed} ").starts_with(&format!("{name} "));
    COMMANDS.iter().find(|(names, _)| names.split(", ").any(is_meant)).map(|(_, advice)| *advice)
}

/// The advice for an argument that `command` has refused.
pub(super) fn on_argument(command: &str, argument: &str) -> Option<&'static str> {
    let fits = |(commands, arguments, _): &&(&str, &str, &str)| {
        (commands.is_empty() || commands.split(", ").any(|it| it == command))
            && arguments.split(' ').any(|it| it == argument)
    };
    ARGUMENTS.iter().find(fits).map(|(_, _, advice)| *advice)
}

/// Their commands, and the advice. The first row that fits counts.
const COMMANDS: &[(&str, &str)] = &[
    (
        "create, from, mount, umount, unmount, containers, list, ls, ps, rm, unshare, alpha \
         mount, alpha umount",
        "caulk makes no working containers: `caulk images` lists images, `caulk inspect --files \
         IMAGE` lists one's files, and `caulk plan` shows them as rendered",
    ),
    (
        "merge, alpha merge",
        "`caulk run A B` runs several images in order, and a Kubefile with `FROM A` and `COPY \
         --from=B / /` makes one of them",
    ),
    (
        "diff",
        "compare what `caulk inspect --files` prints for each; `caulk plan` shows what a new \
         version changes on the hosts",
    ),
    (
        "env, options",
        "`caulk version --debug` shows the folders and the default registry; CAULK_HOME moves \
         the folders",
    ),
    ("docs, gen-doc", "`caulk man FOLDER` writes the manual pages"),
    ("bud, build-using-dockerfile", "use `caulk build`"),
    (
        "registry passwd",
        "set the password in the Clusterfile, as `registry.localRegistry.password` or a sealos \
         rootfs' env `registryPassword`, and `caulk plan` shows what that changes",
    ),
    (
        "alpha gen",
        "`caulk adopt -f FILE` takes over a running cluster, and `caulk gen` prints such a file",
    ),
    (
        "alpha check",
        "`caulk check` looks at hosts before an installation, and `caulk status --check` after \
         it",
    ),
    ("alpha host-alias", "put `hostAliases` in the Clusterfile, and give `caulk apply`"),
    ("debug, alpha debug", "use `kubectl debug`; `caulk exec` runs a command on hosts"),
    (
        "search, alpha search",
        "`caulk images` lists the store, and `skopeo list-tags` a registry's tags",
    ),
    ("alpha", "caulk has no alpha commands; `caulk --help` lists those that it has"),
];

/// caulk's commands, or none for all of them; the arguments; and the advice. An argument is a flag,
/// the name of a positional argument whose value was refused, or `WORD` for a word too many.
const ARGUMENTS: &[(&str, &str, &str)] = &[
    ("run", "-t --transport", "leave it out: caulk reads OCI and docker archives alike"),
    (
        "run, apply, upgrade, join, rollback",
        "--ignore-cache",
        "leave it out: every file that differs is sent; `caulk run IMAGE` runs an image again",
    ),
    (
        "run, apply",
        "--distributor",
        "leave it out: files go over SSH, to as many hosts at once as --parallel says",
    ),
    (
        "run, apply",
        "--mode --applyMode",
        "`caulk push` and `caulk registry copy` fill a registry in advance; a cluster's own is \
         filled by each run",
    ),
    (
        "apply",
        "-m --masters -n --nodes",
        "with a Clusterfile, list the hosts in it; `caulk add` adds some later",
    ),
    ("apply", "--apps", "with a Clusterfile, set `appNames` in it, or give --only"),
    ("apply", "--cmds", "with a Clusterfile, set `command` in it"),
    ("apply", "WORD", "give either images to `caulk run`, or a Clusterfile with -f"),
    (
        "join",
        "-e --env",
        "new hosts get the env that each image remembers; for their own, give them `env` in the \
         Clusterfile, and `caulk apply`",
    ),
    (
        "delete",
        "--Clusterfile WORD",
        "the record knows the hosts, so no file is needed: part hosts with commas, and name a \
         cluster with --cluster",
    ),
    (
        "delete",
        "--prune --passwd",
        "caulk always takes its files off a host, so leave out sealer's --prune; here -p is the \
         SSH password",
    ),
    ("delete", "-e --env", "leave it out: hooks and Plugins get the env that the host last had"),
    (
        "reset",
        "WORD",
        "`caulk reset` removes the whole cluster, and `caulk delete --nodes A,B` some hosts",
    ),
    (
        "rollback",
        "RUN --apps",
        "give a run's number from `caulk history`, and --only for some apps; `caulk run IMAGE` \
         returns an application to that version",
    ),
    (
        "cert",
        "--renew --groups WORD",
        "--renew takes no value, and renews all but the authorities; `caulk kubeconfig` then \
         prints the new admin.conf",
    ),
    ("cert", "--wait", "leave it out: caulk always waits for the API servers"),
    ("exec", "--cluster-name", "write it as --cluster"),
    (
        "images",
        "-f --filter --format -n --noheading --history",
        "`caulk images NAME` lists one repository, -q only the names, and -o json all there is",
    ),
    ("inspect", "-f --format", "give -o json, and pick fields with jq"),
    (
        "inspect",
        "-t --type",
        "leave it out: caulk inspects images in its store, so first pull or load the image",
    ),
    (
        "save",
        "--format",
        "caulk writes one archive in both formats; for a folder, unpack it with tar, or use \
         `skopeo copy`",
    ),
    (
        "save, load",
        "--tmp-dir",
        "leave it out: caulk streams archives, and needs no temporary folder",
    ),
    (
        "pull, registry copy, registry save",
        "IMAGE --images",
        "caulk pulls from registries; bring any other image with `caulk load`, as in `docker \
         save IMAGE | caulk load`, and send it on with `caulk push`",
    ),
    (
        "push, manifest push",
        "DESTINATION",
        "caulk pushes to registries; `caulk save` writes an archive, which docker loads, and \
         `caulk tag` gives another name",
    ),
    (
        "push, manifest push",
        "--format --encrypt-layer",
        "images are pushed as they are stored; `skopeo copy` can convert or encrypt them",
    ),
    (
        "pull, push, manifest push, build",
        "--signature-policy --disable-content-trust --sign-by",
        "caulk signs and checks bundles: see `caulk bundle create --sign` and --key",
    ),
    ("pull, push, build", "--blob-cache", "leave it out: the store keeps each blob once"),
    (
        "login",
        "-v --verbose",
        "leave it out; --authfile chooses the file that the login is kept in",
    ),
    (
        "manifest add, manifest annotate",
        "--os-version --os-features --features",
        "caulk tells platforms apart by --os, --arch and --variant alone",
    ),
    ("registry serve", "--disable-logging --log-level", "give -q to log no requests"),
    (
        "registry serve",
        "--pid-file",
        "it stays in the foreground, so your shell has its process id as $!",
    ),
    (
        "build, registry save",
        "--max-pull-procs --jobs",
        "leave it out: caulk pulls several blobs at once by itself",
    ),
    (
        "build",
        "--arch --os --variant --all --all-platforms --os-version --os-feature",
        "name the platforms, as in --platform linux/amd64,linux/arm64",
    ),
    ("build", "--build-mode", "for a lite build, give --save-image=false"),
    (
        "build",
        "--image-list --image-list-with-auth",
        "list the images in the file `imageList` or in `images/shim/`, and give logins with \
         `caulk login`",
    ),
    ("build", "--ignored-image-list", "list the images to leave out in `.sealignore`"),
    (
        "build",
        "--pull --pull-always --pull-never",
        "a base is pulled if the store lacks it; `caulk pull` gets a newer one, and \
         CAULK_OFFLINE=1 pulls none",
    ),
    ("build", "--creds --decryption-key", "first give `caulk login`, or load the base"),
    ("build", "--annotation", "use --label"),
    (
        "build",
        "--iidfile --logfile --logsplit --loglevel",
        "the digest is all that goes to standard output, so redirect that or the rest",
    ),
    (
        "build",
        "-o --output --format --compress -D --disable-compression --squash",
        "caulk builds OCI images with plain layers into its store; `caulk save` writes and \
         compresses an archive",
    ),
    (
        "build",
        "--from --build-context --unsetenv",
        "say it in the Kubefile: `FROM $BASE` with --build-arg, `COPY --from=IMAGE`, or a stage \
         that starts from scratch",
    ),
    (
        "build",
        "--layers --rm --force-rm --cache-from --cache-to --cache-ttl --timestamp \
         --omit-history --identity-label",
        "leave it out: a build keeps no cache and no times, so the same input gives the same \
         digest",
    ),
    (
        "build",
        "--add-host --cap-add --cap-drop --cgroup-parent --cgroupns -c --cpu-period --cpu-quota \
         --cpu-shares --cpuset-cpus --cpuset-mems --device --dns --dns-option --dns-search \
         --hooks-dir --http-proxy --ipc --isolation -m --memory --memory-swap --network \
         --no-hosts --pid --runtime --runtime-flag --secret --security-opt --shm-size --ssh \
         --stdin --ulimit --userns --uts -v --volume",
        "it is for RUN, and a build runs nothing: run the command first, and COPY its result",
    ),
    (
        "",
        "--root --runroot --storage-driver --storage-opt --config --cgroup-manager \
         --default-mounts-file --userns-uid-map --userns-gid-map",
        "caulk has a store of its own and no settings file; CAULK_HOME says where the store and \
         the records are",
    ),
    (
        "",
        "--registries-conf --registries-conf-dir --short-name-alias-conf",
        "CAULK_DEFAULT_REGISTRY says where names without a registry lead",
    ),
    (
        "",
        "--log-level --hide-time --hide-path --log-to-file --remote-logger-url --task-name \
         --cpu-profile --memory-profile",
        "leave it out: progress goes to standard error, and `caulk history` and `caulk logs` \
         keep each run",
    ),
    ("", "--color", "NO_COLOR=1 turns colours off"),
];
