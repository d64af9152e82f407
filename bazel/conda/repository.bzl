"""A set of pinned conda-forge packages, as a repository."""

def build_cache(ctx):
    """Returns the folder that all checkouts share."""
    return ctx.getenv("CAULK_BUILD_CACHE") or fail("CAULK_BUILD_CACHE is not set; use tools/bazel")

def _conda_tools(ctx):
    ctx.watch(ctx.attr.pins)
    result = ctx.execute(
        [ctx.attr._install, ctx.attr.pins],
        environment = {"CAULK_BUILD_CACHE": build_cache(ctx)},
        timeout = 3600,
    )
    if result.return_code:
        fail(result.stderr)

    # Actions take the pins as their input and follow this link to the tools. Their keys thus
    # depend on the packages' hashes, and on neither the prefix nor its gigabytes of files.
    ctx.symlink(result.stdout.strip() + "/pins", "pins")
    ctx.file("BUILD.bazel", 'exports_files(["pins"])\n')

conda_tools = repository_rule(
    implementation = _conda_tools,
    attrs = {
        "pins": attr.label(mandatory = True, doc = "What pin.sh printed."),
        "_install": attr.label(default = ":install.sh"),
    },
)
