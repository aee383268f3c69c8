import { posix } from 'node:path';

/**
 * `*` stands for any characters. A path matches only a rule that is itself a path, and "host" only that word, so that a
 * rule such as "*" opens no folder of the machine to whoever can push an environment.
 */
export function isImageAllowed(image: string, rules: string[]): boolean {
  if (image === 'host') return rules.includes(image);
  const isPath = image.startsWith('/');
  const name = isPath ? posix.normalize(image) : image;
  return rules.some((rule) => {
    const pattern = rule.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*');
    return rule.startsWith('/') === isPath && RegExp(`^${pattern}$`).test(name);
  });
}
