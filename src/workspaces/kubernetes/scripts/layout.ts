/** BusyBox, the scripts and the tasks' pipes. It is read-only to the policy, and out of the way of its `ls /`. */
export const SHARED = '/dev/.trainplane';
/** Only the relay has this folder. */
export const PRIVATE = '/private';
export const SH = `${SHARED}/bin/sh`;

/** Times are compared as text, so the policy's /etc/localtime must have no say in them. */
export const PREAMBLE = `export PATH=${SHARED}/bin TZ=UTC0 LC_ALL=C`;

/** What the container runtime provides. None of it is the image's, or can be carried to another pod. */
export const MOUNTED_FOLDERS = ['/proc', '/sys', '/dev'];
export const MOUNTED_FILES = ['/etc/hosts', '/etc/hostname', '/etc/resolv.conf'];

/** A `find` that awaits its action. `-xdev` would miss the folders that an image declares as a VOLUME. */
export function findAllBut(paths: string[]): string {
  return `find / -mindepth 1 \\( ${paths.map((path) => `-path ${path}`).join(' -o ')} \\) -prune -o`;
}
