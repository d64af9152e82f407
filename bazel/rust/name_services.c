// Linked into the static binary. A static glibc crashes when /etc/nsswitch.conf makes it load
// one of the machine's modules, so this limits it to the services that it has built in.
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void) {
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("services", "files");
}
