"""Lets Bazel's own test package load; nothing here runs its shell binaries."""

def sh_binary(name, srcs, **_kwargs):
    native.filegroup(name = name, srcs = srcs)
