// The part of a release's home that takes a sign-in provider. It uses the tests' own, which Node 20 needs bundled.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const outfile = new URL('../node_modules/.cache/sign-in.mjs', import.meta.url);

/**
 * Signs one person in, and leaves a browser and a terminal halfway.
 * @param {string} url The server's.
 * @param {(oidc: object) => void} configure
 */
export async function recordSignIns(url, configure) {
  const resolveDir = fileURLToPath(new URL('../test/support/sign-in', import.meta.url));
  await build({
    stdin: { contents: "export * from './provider.ts'; export * from './visitor.ts';", resolveDir },
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    outfile: fileURLToPath(outfile),
  });
  const { TestProvider, Visitor } = await import(outfile.href);
  const provider = new TestProvider();
  await provider.start(url);
  try {
    configure(provider.settings());
    provider.people.first = { preferred_username: 'dana', groups: ['speech'] };
    await new Visitor(url).signIn('first');
    const { api } = new Visitor(url);
    await api.beginSignIn({});
    await api.openTerminal('laptop');
  } finally {
    provider.close();
  }
}
