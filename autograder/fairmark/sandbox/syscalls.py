"""The seccomp filter: an allow-list, so that system calls newer than it are refused too."""

import errno
import os
import socket
import tempfile

_ALLOWED = """
read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range
dup dup2 dup3 pipe pipe2 sendfile copy_file_range fsync fdatasync ftruncate fadvise64
stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat umask creat
rename renameat renameat2
brk mmap munmap mremap mprotect madvise msync mincore membarrier get_mempolicy mbind
futex futex_waitv set_robust_list set_tid_address rseq arch_prctl fork vfork wait4 waitid
exit exit_group restart_syscall sched_yield sched_getaffinity sched_getparam sched_getscheduler
sched_get_priority_max sched_get_priority_min getcpu getpriority
rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
pause alarm getitimer setitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday
time times getrusage getrlimit setrlimit sysinfo uname getrandom
getpid getppid gettid getpgid getpgrp getsid getuid geteuid getgid getegid getgroups
poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
epoll_pwait2 eventfd eventfd2 sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername
getsockopt execve getresuid getresgid capget
"""
# Landlock doesn't cover these, and shutil.copy and subprocess need them to succeed. So they do
# nothing.
_IGNORED = "chmod fchmod fchmodat utime utimes utimensat futimesat flock setsid setpgid"
_UNSUPPORTED = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"
# Refused by default too; listed to give an error that a student can understand.
_FORBIDDEN = """
socket connect bind execveat kill tkill tgkill ptrace truncate
symlink symlinkat link linkat mknod mknodat chown fchown lchown fchownat
"""
_NAMESPACE_FLAGS = 0x7E020080


def compile_filter() -> bytes:
    import fcntl
    import termios

    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)  # A tree, which the kernel loads sooner.

    def add(action: int, names: str, *conditions: object) -> None:
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
                rules.add_rule(action, name, *conditions)

    def equals(position: int, value: int, mask: int = 2**64 - 1) -> object:
        return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)

    add(seccomp.ALLOW, _ALLOWED)
    add(seccomp.ERRNO(0), _IGNORED)
    add(seccomp.ERRNO(errno.ENOTSUP), _UNSUPPORTED)
    add(seccomp.ERRNO(errno.EPERM), _FORBIDDEN)
    add(seccomp.ALLOW, "clone", equals(0, 0, _NAMESPACE_FLAGS))
    add(seccomp.ALLOW, "prlimit64 sched_setaffinity", equals(0, 0))  # Of this process only.
    # A datagram socket could address others; a stream pair reaches only its other end.
    add(seccomp.ALLOW, "socketpair", equals(0, socket.AF_UNIX), equals(1, socket.SOCK_STREAM, 0xF))
    # Before Landlock 3, O_RDONLY | O_TRUNC empties any file that may be read.
    for flags in (0, 1, 2, os.O_TRUNC | 1, os.O_TRUNC | 2):
        add(seccomp.ALLOW, "open", equals(1, flags, os.O_TRUNC | 3))
        add(seccomp.ALLOW, "openat", equals(2, flags, os.O_TRUNC | 3))
    # Other commands send signals, hold locks and set file flags.
    for name in ("F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL"):
        add(seccomp.ALLOW, "fcntl", equals(1, getattr(fcntl, name)))
    for name in ("F_GETLK", "F_SETLK", "F_SETLKW"):  # SQLite needs these to succeed.
        add(seccomp.ERRNO(0), "fcntl", equals(1, getattr(fcntl, name)))
    for name in ("FIOCLEX", "FIONCLEX", "FIONBIO", "FIONREAD", "TCGETS"):
        add(seccomp.ALLOW, "ioctl", equals(1, getattr(termios, name)))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
