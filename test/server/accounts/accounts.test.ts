import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { listProcesses } from '../../../src/isolation/process-table.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { postgresBin } from '../../support/machine/needs.ts';
import { commandLine } from '../../support/machine/processes.ts';

const site = Deployment.forSuite({ hf_token: 'hf_of_the_deployment' });
const [alice, bob] = [{ as: 'alice' }, { as: 'bob' }];
beforeAll(() => site.addUsers('alice', 'bob'));

/** The files of the state directory and storage root that have `text` in them. PostgreSQL's tables count as one. */
function filesWith(text: string): string[] {
  const url = site.env.TUNEPLANE_DATABASE_URL;
  if (url) execFileSync(`${postgresBin()}/pg_dump`, ['--file', join(site.home.state, 'dump.sql'), url]);
  return [site.home.state, site.home.storage]
    .flatMap((dir) => readdirSync(dir, { recursive: true }).map((path) => join(dir, String(path))))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text));
}

test('from another machine, a login is checked, saved privately, overridden by the environment, and forgotten', async () => {
  const home = join(site.dir, 'laptop');
  const laptop = (env = {}) => ({ env: { TUNEPLANE_HOME: home, ...env } });
  const login = `login --server ${site.address.url}`;
  expect((await site.refusal(`${login} --token wrong`, laptop())).code).toBe('unauthenticated');
  await site.json(login, { ...laptop(), input: `${site.tokens.alice}\r\n` });
  expect(statSync(join(home, 'login.json')).mode & 0o777).toBe(0o600);
  expect(await site.json('status', laptop())).toMatchObject({
    user: 'alice',
    role: 'operator',
    server: site.address.url,
  });
  expect((await site.json('status', laptop({ TUNEPLANE_TOKEN: site.tokens.bob }))).user).toBe('bob');
  expect((await site.run(`submit ${site.experiment('node -p 6*7')}`, laptop())).log).toContain('42');

  const elsewhere = site.address.url.replace('127.0.0.1', 'localhost');
  expect((await site.refusal('status', laptop({ TUNEPLANE_SERVER: elsewhere }))).message).toContain(
    'There is no token',
  );
  await site.json('logout', laptop());
  expect(readdirSync(home)).toEqual(['tp.json']);
  expect(JSON.parse(readFileSync(join(home, 'tp.json'), 'utf8'))).toEqual({
    command: [process.execPath, expect.stringMatching(/\/bin\/tp$/)],
  });
});

test('a token is stored only as a hash, and is useless once revoked or its user is disabled', async () => {
  const { id, token } = await site.json('token create --label laptop', alice);
  const withIt = { env: { TUNEPLANE_TOKEN: token } };
  expect(filesWith(token)).toEqual([]);
  expect(filesWith(id)).not.toEqual([]);
  expect((await site.refusal(`token revoke ${id}`, bob)).code).toBe('not_found');
  await site.json(`token revoke ${id}`, withIt);
  expect((await site.refusal('status', withIt)).code).toBe('unauthenticated');
  expect(await site.json('token ls', alice)).toMatchObject([{ label: 'first' }]);
  await site.json('admin disable alice');
  expect((await site.refusal('status', alice)).code).toBe('unauthenticated');
  await site.json('admin enable alice');
  site.tokens.alice = (await site.api().issueToken({ user: 'alice' })).token;
});

test('roles can change, but the last administrator stays one', async () => {
  await site.addUsers('carol');
  await site.json('admin set-role carol viewer');
  expect((await site.refusal(`submit ${site.experiment('true')}`, { as: 'carol' })).code).toBe('forbidden');
  for (const command of ['admin set-role admin operator', 'admin disable admin']) {
    expect((await site.refusal(command)).message).toContain('last administrator');
  }
  expect((await site.refusal('admin user-add carol')).code).toBe('already_exists');
});

test('the audit log has pushes, shares, submissions and refusals', async () => {
  await site.addUsers('dave');
  const dave = { as: 'dave' };
  const experiment = site.experiment('true');
  await site.pushEnvironment({}, {}, dave);
  await site.json('env share sums bob', dave);
  const { run_id } = await site.run(`submit ${experiment} --environment sums`, dave);
  await site.refusal(`submit ${experiment} --environment alice/secret`, dave);
  expect((await site.json('admin audit --user dave')).reverse()).toMatchObject([
    { action: 'push', subject: 'dave/sums@1.0.0' },
    { action: 'share', subject: 'dave/sums', detail: 'environment +bob' },
    { action: 'submit', subject: run_id, detail: expect.stringContaining('dave/sums@1.0.0') },
    { action: 'refusal', detail: expect.stringMatching(/^not_found: .*alice\/secret/) },
  ]);
});

test('a job token writes to its own run only, and dies with it', async () => {
  const experiment = site.experiment(
    `printf %s "$TUNEPLANE_JOB_TOKEN" > "$TUNEPLANE_OUT_DIR/token"; echo "$TUNEPLANE_JOB_TOKEN"; ${FOREVER}`,
  );
  const [own, other] = [await site.json(`submit ${experiment}`), await site.json(`submit ${experiment}`)];
  await site.untilLogged(own.run_id, '***\nready');
  const line = JSON.stringify({ type: 'metrics', step: 0, time: 0, values: { a: 1 } });
  const send = () =>
    fetch(`${site.address.url}/api/ingest/reports?run_id=${other.run_id}`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${readFileSync(join(own.out_dir, 'token'))}`,
        'content-type': 'application/json',
      },
      body: JSON.stringify({ run_id: other.run_id, sender: 's', start: 0, end: 9, lines: [line, 'cut sho'] }),
    });
  for (const _attempt of [1, 2]) expect(await (await send()).json()).toEqual({ position: 9 });
  expect(await site.api().metrics(own.run_id, { key: 'a' })).toHaveLength(1);
  expect(await site.api().metrics(other.run_id, { key: 'a' })).toEqual([]);
  expect((await site.json(`job stop ${own.run_id}`)).alerts).toMatchObject([{ code: 'records_dropped' }]);
  expect((await send()).status).toBe(401);
});

describe('a secret', () => {
  const value = `it's "$ecret" ${Math.random()}`;
  const tail = value.slice(-12);
  const reversed = (name: string) => `node -p '[...(process.env.${name} ?? "unset")].reverse().join("")'`;
  const unreversed = (log: string) => [...(log.trim().split('\n').at(-1) ?? '')].reverse().join('');
  beforeAll(() => site.json('secret set WANDB_API_KEY', { ...alice, input: `${value}\n` }));

  test("reaches only its owner's jobs, and only those that ask for it", async () => {
    const submit = `submit ${site.experiment(reversed('WANDB_API_KEY'))}`;
    expect(unreversed((await site.run(`${submit} --secret WANDB_API_KEY`, alice)).log)).toBe(value);
    expect(unreversed((await site.run(submit, alice)).log)).toBe('unset');
    expect((await site.refusal(`${submit} --secret WANDB_API_KEY`, bob)).code).toBe('not_found');
    expect(await site.json('secret ls', alice)).toEqual([{ name: 'WANDB_API_KEY', updated_at: expect.any(String) }]);
  });

  test('is masked in the log even when written in pieces, and is on no disk and in no argv', async () => {
    const pieces =
      'printf "a %s" "$(printf %s "$WANDB_API_KEY" | head -c 9)"; sleep 0.5; printf "%s b\\n" "$(printf %s "$WANDB_API_KEY" | tail -c +10)"';
    const runId = await site.start(`submit ${site.experiment(`${pieces}; ${FOREVER}`)} --secret WANDB_API_KEY`, alice);
    await site.untilLogged(runId, 'a *** b\nready');
    expect(filesWith(tail)).toEqual([]);
    expect(listProcesses().filter(({ pid }) => commandLine(pid).includes(tail))).toEqual([]);
    await site.json('job stop', alice);
  });

  test("called HF_TOKEN wins over the deployment's, until it is removed", async () => {
    const tokenInJob = async () =>
      unreversed((await site.run(`submit ${site.experiment(reversed('HUGGING_FACE_HUB_TOKEN'))}`, bob)).log);
    await site.json('secret set HF_TOKEN', { ...bob, input: 'hf_of_bob' });
    expect(await tokenInJob()).toBe('hf_of_bob');
    await site.json('secret rm HF_TOKEN', bob);
    expect(await tokenInJob()).toBe('hf_of_the_deployment');
    expect((await site.refusal('secret set TUNEPLANE_JOB_TOKEN forged', bob)).code).toBe('variable_reserved');
  });

  test('can go by a file, which a shell can source and which goes with the job', async () => {
    site.configure({ secrets_by: 'file' });
    const script = `cat "$CLUSTER_SECRETS_FILE"; . "$CLUSTER_SECRETS_FILE"; ${reversed('WANDB_API_KEY')}`;
    expect(unreversed((await site.run(`submit ${site.experiment(script)} --secret WANDB_API_KEY`, alice)).log)).toBe(
      value,
    );
    expect(filesWith(tail)).toEqual([]);
  });
});
