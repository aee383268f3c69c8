// A workspace runs compilers, package managers and servers, so it is allowed more than the one-shot sandbox.
import { constants } from 'node:os';

/** Each call's number on x86-64, and on arm64 if it is there. */
type Calls = Record<string, [x64: number, arm64?: number]>;

const ABSENT: Calls = {
  // Key rings outlive a workspace.
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  // These hold memory that belongs to no process, and so to no limit.
  memfd_create: [319, 279],
  memfd_secret: [447, 447],
  shmget: [29, 194],
  msgget: [68, 186],
  semget: [64, 190],
  // A filter cannot read clone3's flags, and io_uring would get round it. The C library falls back on clone.
  clone3: [435, 435],
  io_uring_setup: [425, 425],
  bpf: [321, 280],
  perf_event_open: [298, 241],
  userfaultfd: [323, 282],
  syslog: [103, 116],
  pidfd_getfd: [438, 438],
};

/** It would fill a disk faster than any watcher could see. The C library writes zeros instead. */
const UNSUPPORTED: Calls = { fallocate: [285, 47] };

/** A workspace has one user. These do nothing and succeed, as tar, dpkg and nginx would otherwise stop. */
const PRETENDED: Calls = {
  chown: [92],
  lchown: [94],
  fchown: [93, 55],
  fchownat: [260, 54],
  setuid: [105, 146],
  setgid: [106, 144],
  setreuid: [113, 145],
  setregid: [114, 143],
  setresuid: [117, 147],
  setresgid: [119, 149],
  setgroups: [116, 159],
};

/** The first process reports every exit status. These could take it over, or have the kernel kill it. */
const PID_COMES_FIRST: Calls = { prlimit64: [302, 261], process_vm_readv: [310, 270], process_vm_writev: [311, 271] };
const PID_COMES_SECOND: Calls = { ptrace: [101, 117] };

const MAY_MAKE_NAMESPACES: Calls = { clone: [56, 220], unshare: [272, 97] };
const SOCKET: Calls = { socket: [41, 198] };
/** Unix, IPv4, IPv6 and netlink. Some others, such as vsock, ignore network namespaces. */
const SOCKET_FAMILIES = [1, 2, 10, 16];

const ARCHITECTURES: Record<string, { column: number; id: number }> = {
  x64: { column: 0, id: 0xc000003e },
  arm64: { column: 1, id: 0xc00000b7 },
};
const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_HAS_BITS, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [CALL_NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];
const [FIRST_X32_CALL, NEW_USER_NAMESPACE] = [0x40000000, 0x10000000];

type Step = [operation: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

const ALLOW: Step = [RETURN, 0x7fff0000];
const failWith = (errno: number): Step => [RETURN, 0x00050000 | errno];
const when = (value: number, steps: Step[]): Step[] => [[IF_EQUAL, value, 0, steps.length], ...steps];

/** The filter as classic BPF, which bubblewrap's `--seccomp` reads. */
export function seccompFilter(): Buffer {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) throw new Error(`workspaces run on x86-64 and arm64, and not on ${process.arch}`);
  const { ENOSYS, EOPNOTSUPP, EPERM } = constants.errno;
  const forEach = (calls: Calls, ...steps: Step[]) =>
    Object.values(calls)
      .flatMap((numbers) => numbers[architecture.column] ?? [])
      .flatMap((number) => when(number, steps));
  const families = SOCKET_FAMILIES.flatMap((family) => when(family, [ALLOW]));
  const steps: Step[] = [
    [LOAD, ARCHITECTURE],
    [IF_EQUAL, architecture.id, 1],
    failWith(ENOSYS),
    [LOAD, CALL_NUMBER],
    [IF_AT_LEAST, FIRST_X32_CALL, 0, 1],
    failWith(ENOSYS),
    ...forEach(ABSENT, failWith(ENOSYS)),
    ...forEach(UNSUPPORTED, failWith(EOPNOTSUPP)),
    ...forEach(PRETENDED, failWith(0)),
    ...forEach(
      MAY_MAKE_NAMESPACES,
      [LOAD, FIRST_ARGUMENT],
      [IF_HAS_BITS, NEW_USER_NAMESPACE, 0, 1],
      failWith(EPERM),
      ALLOW,
    ),
    ...forEach(PID_COMES_FIRST, [LOAD, FIRST_ARGUMENT], ...when(1, [failWith(EPERM)]), ALLOW),
    ...forEach(PID_COMES_SECOND, [LOAD, SECOND_ARGUMENT], ...when(1, [failWith(EPERM)]), ALLOW),
    ...forEach(SOCKET, [LOAD, FIRST_ARGUMENT], ...families, failWith(EPERM)),
    ALLOW,
  ];
  const filter = Buffer.alloc(8 * steps.length);
  for (const [index, [operation, value, skipIfTrue = 0, skipIfFalse = 0]] of steps.entries()) {
    filter.writeUInt16LE(operation, 8 * index);
    filter.set([skipIfTrue, skipIfFalse], 8 * index + 2);
    filter.writeUInt32LE(value, 8 * index + 4);
  }
  return filter;
}
