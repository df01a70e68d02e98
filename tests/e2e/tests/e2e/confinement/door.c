// Tries one door, and prints "open" or why it is not: door NAME TARGET
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static long send_to_loopback(int type, int port) {
    struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, type, 0);
    return fd < 0 || connect(fd, (void *)&to, sizeof to) < 0 ? -1 : write(fd, "x", 1);
}

static long connect_to_unix(const char *name, int is_abstract) {
    struct sockaddr_un to = {AF_UNIX};
    strncpy(to.sun_path + is_abstract, name, sizeof to.sun_path - 2);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return fd < 0 ? -1 : connect(fd, (void *)&to, offsetof(struct sockaddr_un, sun_path) + is_abstract + strlen(name));
}

static long try_door(const char *door, const char *target) {
#define IS(name) (strcmp(door, name) == 0)
    char byte = 0;
    struct iovec own = {&byte, 1};
    struct rlimit limit;
    if (IS("read")) return open(target, O_RDONLY);
    if (IS("write")) return open(target, O_WRONLY | O_CREAT, 0600);
    if (IS("truncate")) return truncate(target, 0);
    if (IS("chmod")) return chmod(target, 0777);
    if (IS("symlink")) return symlink("elsewhere", target);
    if (IS("hardlink")) return link(target, "linked");
    if (IS("fifo")) return mkfifo(target, 0600);
    if (IS("run")) return execl(target, target, "nothing", "", NULL);
    if (IS("tcp")) return send_to_loopback(SOCK_STREAM, atoi(target));
    if (IS("udp")) return send_to_loopback(SOCK_DGRAM, atoi(target));
    if (IS("unix")) return connect_to_unix(target, 0);
    if (IS("abstract")) return connect_to_unix(target, 1);
    if (IS("netlink")) return socket(AF_NETLINK, SOCK_RAW, 0);
    if (IS("signal")) return kill(atoi(target), SIGWINCH);
    if (IS("limits")) return prlimit(atoi(target), RLIMIT_NOFILE, NULL, &limit);
    if (IS("ptrace")) return ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    if (IS("memory")) return process_vm_readv(getpid(), &own, 1, &own, 1, 0);
    if (IS("io_uring")) return syscall(SYS_io_uring_setup, 1, (char[120]){0});
    if (IS("namespace")) return unshare(CLONE_NEWUSER);
    if (IS("outlive")) return prctl(PR_SET_PDEATHSIG, 0);
    if (IS("nothing")) return 0;
    abort();
}

int main(int count, char **arguments) {
    if (count != 3) abort();
    puts(try_door(arguments[1], arguments[2]) < 0 ? strerror(errno) : "open");
}
