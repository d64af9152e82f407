"""The one kind of machine that the pinned tools run on."""

HOST_CONSTRAINTS = ["@platforms//cpu:x86_64", "@platforms//os:linux"]
