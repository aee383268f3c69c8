// The block in docs/deploying.md, and the ways in which a proxy goes wrong, in a real nginx with a private CA.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { createHash, randomBytes, X509Certificate } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { apiClient } from '../../../src/client/api-client.ts';
import { runnerClient } from '../../../src/client/runner-client.ts';
import { MIB } from '../../../src/contract/limits.ts';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { freePort } from '../../../src/isolation/listen.ts';
import { keepShipping, runnerStreams } from '../../../src/runner/spools/shipper.ts';
import { launchChromium, shows } from '../../support/console/browser.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { type Certificate, makeCertificate } from '../../support/machine/certificates.ts';
import { lacks, NGINX } from '../../support/machine/needs.ts';
import { TestProvider } from '../../support/sign-in/provider.ts';

function documentedBlock(port: number, upstream: string, { cert, key }: Certificate): string {
  const [, block = ''] =
    /```nginx\n(.*?)```/s.exec(readFileSync(join(INSTALL_ROOT, 'docs/deploying.md'), 'utf8')) ?? [];
  return block
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replace('http://127.0.0.1:8470', upstream)
    .replace('/etc/ssl/trainplane/fullchain.pem', `"${cert}"`)
    .replace('/etc/ssl/trainplane/key.pem', `"${key}"`);
}

describe.skipIf(await lacks('nginx', 'openssl', 'chromium', 'python3'))('behind nginx', () => {
  const site = Deployment.forSuite();
  const provider = new TestProvider();
  const urls = { good: '', expired: '', misnamed: '', faulty: '' };
  let nginx: ChildProcess;
  let [ca, own]: Certificate[] = [];
  const through = (url: string, env = {}) => ({
    env: {
      TUNEPLANE_HOME: join(site.dir, 'laptop'),
      TUNEPLANE_SERVER: url,
      TUNEPLANE_TOKEN: site.tokenOf(),
      NODE_EXTRA_CA_CERTS: ca?.cert,
      ...env,
    },
  });
  const largeFolder = () => site.folder({ 'weights.txt': randomBytes(3 * MIB).toString('base64') });

  async function python(url: string, env = {}): Promise<string> {
    const code =
      'from tuneplane.client import *\ntry: print(type(Client().runs()))\nexcept TrainplaneError as error: print(error)';
    const variables = { ...site.env, ...through(url, env).env, PYTHONPATH: join(INSTALL_ROOT, 'python') };
    return (await promisify(execFile)('python3', ['-B', '-c', code], { env: variables })).stdout;
  }

  beforeAll(async () => {
    await site.json('server start');
    const [dir, upstream] = [site.folder({ 'nginx.conf': '' }), site.address.url];
    const [good = 0, expired = 0, misnamed = 0, faulty = 0, closed] = await Promise.all(
      Array.from({ length: 5 }, freePort),
    );
    for (const [name, port] of Object.entries({ good, expired, misnamed }))
      Object.assign(urls, { [name]: `https://127.0.0.1:${port}` });
    urls.faulty = `http://127.0.0.1:${faulty}`;
    ca = makeCertificate(dir, 'ca', 'DNS:ca');
    own = makeCertificate(dir, 'good', 'IP:127.0.0.1', ca);
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
    const config = `daemon off; master_process off; pid pid; events {}
      http {
        access_log off; ${temporary.join(' ')}
        ${documentedBlock(good, upstream, own)}
        ${documentedBlock(expired, upstream, makeCertificate(dir, 'expired', 'IP:127.0.0.1', ca, -1))}
        ${documentedBlock(misnamed, upstream, makeCertificate(dir, 'misnamed', 'DNS:other.example', ca))}
        server {
          listen 127.0.0.1:${faulty};
          location /default/ { proxy_pass ${upstream}/; }
          location /down/ { proxy_pass http://127.0.0.1:${closed}; }
          location /slow/ { return 504; }
          location /login/ { return 401; }
          location /denied/ { deny all; }
          location /moved/ { return 301 https://trainplane.example/; }
        }
      }`;
    writeFileSync(join(dir, 'nginx.conf'), config);
    nginx = spawn('setpriv', ['--pdeathsig', 'TERM', NGINX, '-p', dir, '-c', 'nginx.conf', '-e', 'errors'], {
      stdio: 'inherit',
    });
    await vi.waitUntil(() => existsSync(join(dir, 'pid')), { timeout: 90_000 });
    await provider.start(urls.good);
    site.configure({ public_url: urls.good, oidc: provider.settings() });
  });
  afterAll(async () => {
    provider.close();
    if (nginx.kill()) await once(nginx, 'exit');
  });

  test('a large push goes through, a log is followed as it grows, and the Python client connects', async () => {
    await site.json(['volume', 'push', 'weights', largeFolder()], through(urls.good));
    const job = site.experiment('echo first; until [ -e "$TUNEPLANE_OUT_DIR/go" ]; do sleep 0.1; done; echo second');
    const { run_id, out_dir } = await site.json(`submit ${job}`);
    const follower = site.spawn(`job logs ${run_id}`, through(urls.good));
    let log = '';
    follower.stdout.on('data', (chunk) => (log += chunk));
    await expect.poll(() => log).toMatch(/^first$/m);
    writeFileSync(join(out_dir, 'go'), '');
    expect(await once(follower, 'close')).toEqual([0, null]);
    expect(log).toMatch(/^second$/m);
    expect(await python(urls.good)).toContain('list');
  });

  test('the console signs in through the provider, with a secure cookie', async () => {
    const key = new X509Certificate(readFileSync(own?.cert ?? '')).publicKey.export({ type: 'spki', format: 'der' });
    const pin = `--ignore-certificate-errors-spki-list=${createHash('sha256').update(key).digest('base64')}`;
    const browser = await launchChromium(pin);
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    page.setDefaultTimeout(90_000);
    provider.people.one = { preferred_username: 'ada', groups: [] };
    await page.goto(`${urls.good}/team`);
    await page.getByRole('button', { name: /^Sign in with/ }).click();
    await page.getByLabel('Subject').fill('one');
    await page.getByRole('button', { name: 'Log in' }).click();
    await shows(page.locator('.account'), 'ada');
    expect(page.url()).toBe(`${urls.good}/team`);
    expect((await page.context().cookies()).filter(({ path }) => path === '/api')).toMatchObject([{ secure: true }]);
  });

  test.each([
    ['a private CA', () => urls.good, 'failed', /private CA.*NODE_EXTRA_CA_CERTS/, { NODE_EXTRA_CA_CERTS: undefined }],
    ['an expired certificate', () => urls.expired, 'failed', /has expired.*renew/, {}],
    ["another name's certificate", () => urls.misnamed, 'failed', /for another name/, {}],
    ['http to a TLS port', () => urls.good.replace('https', 'http'), 'failed', /expects TLS. Write https:/, {}],
    ['https to a plain port', () => urls.faulty.replace('http', 'https'), 'failed', /does not speak TLS/, {}],
    ['a redirect', () => `${urls.faulty}/moved`, 'failed', /redirects to https:\/\/trainplane.example/, {}],
    ['a 401', () => `${urls.faulty}/login`, 'forbidden', /A proxy.*HTTP 401.*Authorization/, {}],
    ['a 403', () => `${urls.faulty}/denied`, 'forbidden', /A proxy.*HTTP 403/, {}],
    ['a 502', () => `${urls.faulty}/down`, 'server_unreachable', /A proxy.*cannot reach Trainplane/, {}],
    ['a 504', () => `${urls.faulty}/slow`, 'server_unreachable', /proxy_read_timeout/, {}],
  ])('%s is named by tp and by Python, and makes a runner wait', async (_, url, code, message, env) => {
    const { error } = await site.json('job ls', through(url(), env), code === 'forbidden' ? 2 : 1);
    expect(error).toEqual({ code, message: expect.stringMatching(message) });
    expect(await python(url(), env)).toMatch(RegExp(`${message.source}.*\\[${code}\\]`));
    await expect(runnerClient(() => ({ url: url() })).standing()).rejects.toMatchObject({ code: 'server_unreachable' });
  });

  test("nginx's default limit is named, and a runner keeps what it refuses", async () => {
    const url = `${urls.faulty}/default`;
    const { stderr } = await site.tp(['volume', 'push', 'refused', largeFolder()], through(url));
    expect(stderr).toMatch(/HTTP 413.*client_max_body_size.*\[too_large\]/);

    const spool = join(site.folder({ spool: `"${'x'.repeat(2 * MIB)}"\n` }), 'spool');
    const [streams, ended] = [runnerStreams({ episodes: spool }), new AbortController()];
    await keepShipping(
      runnerClient(() => ({ url })),
      streams,
      new EventEmitter(),
      ended.signal,
      (error) => ended.abort(error),
    );
    expect([ended.signal.reason.message, streams[0]?.position]).toEqual([expect.stringContaining('HTTP 413'), 0]);
  });
});

test('a proxy that hangs up in mid-upload is suspected of a limit', async () => {
  const proxy = createServer((socket) => socket.once('data', () => socket.resetAndDestroy())).listen(0, '127.0.0.1');
  onTestFinished(() => void proxy.close());
  await once(proxy, 'listening');
  const api = apiClient(() => ({ url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` }));
  await expect(api.uploadPackage(Readable.from([Buffer.alloc(8 * MIB)]))).rejects.toThrow(
    /during an upload.*client_max_body_size/,
  );
  await expect(api.account()).rejects.toThrow('If that port expects TLS');
});
