import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

export interface Certificate {
  cert: string;
  key: string;
}

/** Writes a certificate for `names`, such as `IP:127.0.0.1`. Without an `issuer` it is self-signed, and can be a CA. */
export function makeCertificate(
  dir: string,
  name: string,
  names: string,
  issuer?: Certificate,
  days = 3650,
): Certificate {
  const [cert, key, request] = ['pem', 'key', 'csr'].map((kind) => join(dir, `${name}.${kind}`)) as [
    string,
    string,
    string,
  ];
  const openssl = (...words: string[]) => execFileSync('openssl', words, { stdio: 'pipe' });
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=${names}`];
  const fresh = ['req', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key, ...subject];
  const result = ['-days', String(days), '-out', cert];
  if (issuer) {
    openssl(...fresh, '-out', request);
    openssl(
      'x509',
      '-req',
      '-in',
      request,
      '-CA',
      issuer.cert,
      '-CAkey',
      issuer.key,
      '-copy_extensions',
      'copy',
      ...result,
    );
  } else {
    openssl(...fresh, '-x509', '-addext', 'keyUsage=digitalSignature,keyCertSign', ...result);
  }
  return { cert, key };
}
