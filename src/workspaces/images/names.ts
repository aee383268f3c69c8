const REFERENCE = /^[a-z0-9][\w.:/-]*(@[a-z0-9]+:[a-f0-9]+)?$/i;

/** Podman and Buildah read these as a path on their machine, or as another store. */
const TRANSPORT =
  /^(dir|oci|oci-archive|docker-archive|docker-daemon|containers-storage|tarball|sif|ostree|atomic):|:\//;

/** Whether every builder takes this for the name of an image in a registry, and not for a flag or a path. */
export function isImageName(name: string): boolean {
  return REFERENCE.test(name) && !TRANSPORT.test(name);
}

/** The name with its registry. Docker assumes Docker Hub, where Podman and Buildah would ask or search. */
export function qualified(name: string): string {
  if (/^([^/]*[.:][^/]*|localhost)\//.test(name)) return name;
  return name.includes('/') ? `docker.io/${name}` : `docker.io/library/${name}`;
}
