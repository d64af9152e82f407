"""Small rules for files."""

def package_files():
    """Declares `files`: those of this package and of all below it. Every BUILD.bazel calls it.

    The linters need the whole checkout, and a glob stops at each BUILD.bazel.
    """
    here = native.package_name() + "/" if native.package_name() else ""
    below = native.subpackages(include = ["**"], exclude = ["bazel-*/**"], allow_empty = True)
    native.filegroup(
        name = "files",
        srcs = native.glob(["**"], exclude = [".git"]) + ["//%s%s:files" % (here, package) for package in below],
        visibility = ["//visibility:public"],
    )

def _text_file(ctx):
    ctx.actions.write(ctx.outputs.out, ctx.attr.text)

text_file = rule(
    implementation = _text_file,
    attrs = {"out": attr.output(mandatory = True), "text": attr.string()},
)
