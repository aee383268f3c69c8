import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { portableKubeconfig } from './credential.ts';
import { kubernetesWorkspaces } from './settings.ts';

vi.mock('../../installation/installation.ts', () => ({ loadProgram: () => import('@kubernetes/client-node') }));

const dir = mkdtempSync(join(tmpdir(), 'kubeconfig-'));
afterAll(() => rmSync(dir, { recursive: true }));

const load = (kubeconfig: string) =>
  portableKubeconfig(kubernetesWorkspaces.parse({ kind: 'kubernetes', namespace: 'n', kubeconfig }));

function withUser(user: string) {
  const text = `current-context: c
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: c, context: {cluster: c, user: u}}]
users: [{name: u, user: {${user}}}]
`;
  writeFileSync(join(dir, 'config'), text);
  return load(join(dir, 'config'));
}

test('a secret that jobs could read is refused', async () => {
  expect((await withUser('token: sesame')).text).toContain('sesame');
  const shown = '/etc/passwd';
  symlinkSync(shown, join(dir, 'link'));
  for (const path of [shown, join(dir, 'link')]) await expect(load(path)).rejects.toThrow('lies in a system folder');
  for (const key of ['client-key', 'token-file'])
    await expect(withUser(`${key}: ${shown}`)).rejects.toThrow(`names ${shown}, a secret in a system folder`);
});

test('a malformed file is not quoted', async () => {
  const { message } = await withUser('token: sesame, ]').catch((error) => error);
  expect(message).toContain('cannot be read');
  expect(message).not.toContain('sesame');
});
