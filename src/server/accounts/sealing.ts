import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';

const CIPHER = 'aes-256-gcm';

/** The key is kept apart from the database, so a copy of that alone gives no secret away. */
export function loadSecretKey(path: string): Buffer {
  const saved = readJsonFile<{ key: string }>(path);
  const key = saved?.key ?? randomBytes(32).toString('base64');
  if (!saved) writeJsonFile(path, { key });
  return Buffer.from(key, 'base64');
}

/** `place` is authenticated too, so a sealed value that is copied to another row does not open. */
export function seal(key: Buffer, place: string, value: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(place));
  const content = Buffer.concat([cipher.update(value, 'utf8'), cipher.final()]);
  return [nonce, cipher.getAuthTag(), content].map((part) => part.toString('base64')).join('.');
}

/** Undefined if it was sealed under another key, or for another place. */
export function unseal(key: Buffer, place: string, sealed: string): string | undefined {
  const [nonce = '', tag = '', content = ''] = sealed.split('.');
  try {
    const decipher = createDecipheriv(CIPHER, key, Buffer.from(nonce, 'base64'), { authTagLength: 16 });
    decipher.setAAD(Buffer.from(place)).setAuthTag(Buffer.from(tag, 'base64'));
    return Buffer.concat([decipher.update(content, 'base64'), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}
