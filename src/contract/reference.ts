import { TrainplaneError } from './errors.ts';

/** Names of users, environments and profiles. They become path segments, so none starts with a dot. */
export const NAME = /^[a-z0-9][a-z0-9._-]{0,63}$/;
export const NAME_RULE = 'use up to 64 lower-case letters, digits, ".", "_" and "-", starting with a letter or digit';

export const VERSION = /^v?\d[0-9A-Za-z.+-]{0,63}$/;
export const VERSION_RULE = 'write a version such as 1.0.0 or v2';

/** `[owner/]name[@version]`. No owner means the caller, and no version means the newest. */
export interface Reference {
  owner?: string;
  name: string;
  version?: string;
}

export function parseReference(text: string): Reference {
  const [, owner, name = '', version] = /^(?:([^/@]*)\/)?([^/@]*)(?:@(.*))?$/.exec(text.trim()) ?? [];
  const refuse = (rule: string) =>
    new TrainplaneError('invalid_input', `"${text}" is not a reference of the form owner/name@version: ${rule}.`);
  if (!NAME.test(name) || (owner !== undefined && !NAME.test(owner))) throw refuse(`in a name, ${NAME_RULE}`);
  if (version !== undefined && !VERSION.test(version)) throw refuse(VERSION_RULE);
  return { owner, name, version };
}

export function formatReference({ owner, name, version }: Reference): string {
  return `${owner ? `${owner}/` : ''}${name}${version ? `@${version}` : ''}`;
}

/** The nearest valid name to free text, such as a login or a folder's name. */
export function toName(text: string, fallback: string): string {
  const name = text
    .toLowerCase()
    .replace(/[^a-z0-9._-]+/g, '-')
    .replace(/^[._-]+|-+$/g, '')
    .slice(0, 64);
  return NAME.test(name) ? name : fallback;
}

export function isReference(text: string): boolean {
  try {
    return Boolean(parseReference(text));
  } catch {
    return false;
  }
}
