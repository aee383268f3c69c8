// Has a release make a small home and a backup, and keeps them for test/installation/releases.test.ts with what it says of them.
// Usage: node scripts/record-release.mjs <a built checkout of the release>
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { homedir, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { create } from 'tar';
import { recordSignIns } from './record-sign-ins.mjs';

/** A home records where it, Node and the installation were. Here they say nothing of whoever made it. */
const ROOT = '/tmp/trainplane-release';
const FIXTURES = fileURLToPath(new URL('../test/fixtures/releases', import.meta.url));
/** Nothing listens there, so its messages stay pending. */
const WEBHOOK_HOST = '127.0.0.1:9';
const INPUTS = '--environment sums --dataset dialogues --volume notes --secret MODEL_KEY';

const release = resolve(process.argv[2] ?? '.');
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));
const archive = join(FIXTURES, `${version}.tar.gz`);
if (existsSync(archive)) throw new Error(`${archive} exists, and what a release made never changes.`);
// The answers include the GPU-hours used today, and the test asks for them again on the day of the runs.
if (/T23:[45]/.test(new Date().toISOString())) throw new Error('The UTC day is about to end. Record after midnight.');

/** @type {Record<string, string>} */
const tokens = {};
mkdirSync(ROOT);
const judge = createServer((_request, response) => {
  const content = JSON.stringify({ criteria: [{ name: 'clear', reason: 'It is plain.', score: 3 }] });
  response.end(JSON.stringify({ choices: [{ finish_reason: 'stop', message: { content } }] }));
});
try {
  await once(judge.listen(0, '127.0.0.1'), 'listening');
  layOut();
  const first = await fill();
  const runs = { ...first, ...(await fillAsTeam(first)) };
  // The server would otherwise measure the last runs later, and change their rows.
  await tp('admin', 'admin storage');
  const answers = [];
  for (const [as, words] of questions(runs)) answers.push({ as, words, answer: await tp(as, words) });
  await tp('admin', `server backup ${ROOT}/backup.tar.gz`);
  await tp('admin', 'server stop');
  writeFileSync(join(ROOT, 'release.json'), JSON.stringify({ root: ROOT, tokens, runs, answers }, null, 1));
  // They name the host and its boot, or serve only its Node.
  for (const name of ['server.log', 'server.json', 'code-cache'])
    rmSync(join(ROOT, 'home', 'state', name), { recursive: true, force: true });
  await pack(['release.json', 'backup.tar.gz', 'home', 'project']);
} finally {
  judge.close();
  await tp('admin', 'server stop').finally(() => rmSync(ROOT, { recursive: true }));
}

function layOut() {
  const modules = ['libsql', '@libsql', '@neon-rs', 'detect-libc'].map((name) => `node_modules/${name}`);
  for (const part of ['package.json', 'bin', 'dist', 'python', ...modules])
    cpSync(join(release, part), join(ROOT, 'installation', part), { recursive: true });
  cpSync(process.execPath, join(ROOT, 'node', 'bin', 'node'));
  cpSync(join(FIXTURES, 'project'), join(ROOT, 'project'), { recursive: true });
  const { port } = /** @type {import('node:net').AddressInfo} */ (judge.address());
  const settings = [
    'admin_user: admin',
    'allow_unconfined: true',
    'fault_window: 4',
    'fault_action: warn',
    `allowed_hosts: ["${WEBHOOK_HOST}"]`,
    'profiles: {h200: {series: h200, gpus_per_node: 8, executor: local, emulated: true}}',
    `judge: {url: "http://127.0.0.1:${port}/v1", model: scripted}`,
  ];
  mkdirSync(join(ROOT, 'home'));
  writeFileSync(join(ROOT, 'home', 'server.yaml'), `${settings.join('\n')}\n`);
}

/** With `fillAsTeam`, puts a row in every table. */
async function fill() {
  tokens.alice = (await tp('admin', 'admin user-add alice')).token;
  tokens.bob = (await tp('admin', 'admin user-add bob --role viewer')).token;
  await tp('admin', 'admin set-quota alice --gpus 8 --jobs 4');
  for (const words of [
    'secret set MODEL_KEY open-sesame',
    'env push environments/sums',
    'env share sums bob --grant train+eval',
    'dataset push dialogues v1 data/dialogues --public',
    'dataset push leaky v1 data/leaky',
    'volume push notes data/notes',
    'rubric push clarity.yaml',
    'plugin publish plugins/losses',
    'recipe upgrade learner --method custom/custom',
    'recipe upgrade stubborn --method custom/custom',
    'plugin install losses --exp learner',
    'console',
  ])
    await tp('alice', words);
  const run = async (/** @type {string} */ words, exit = 0) => (await tp('alice', `${words} --wait`, exit)).run_id;
  const before = await run('eval learner --environment sums');
  const training = await run(`submit learner ${INPUTS} --profile h200:2 --env-var ASK_JUDGE=1`);
  const after = await run(`eval learner --environment sums --run-id ${training}`);
  await tp('alice', `job share ${training} bob`);
  return { before, training, after };
}

/**
 * Adds groups, a transfer, a sweep on a mix, a removal, sign-ins and a drained queue. Gives the runs that it adds.
 * @param {Record<string, string>} runs
 */
async function fillAsTeam({ training }) {
  tokens.carol = (await tp('admin', 'admin user-add carol')).token;
  await tp('admin', 'admin group-add vision alice');
  await tp('carol', 'env push environments/more-sums');
  await tp('admin', 'admin disable carol');
  await tp('admin', 'admin transfer carol vision');
  await tp('admin', 'admin set-quota vision --profile h200 --gpus 8');
  for (const words of [
    'env check environments/sums --save',
    'recipe upgrade sampler --method custom/custom',
    `dataset from-run ${training} solved v1 --format sft --min-reward 1`,
    'dataset push spare v1 data/notes',
    'dataset rm spare --yes',
  ])
    await tp('alice', words);
  const mix = '--environment sums --environment vision/more-sums=2';
  await tp('alice', `sweep sampler ${mix} --set-grid seed=1,2 --retries 1 --wait`);
  const [{ run_id: sampled }] = await tp('alice', 'job ls');

  const { url } = await tp('admin', 'server start');
  await recordSignIns(url, (oidc) =>
    appendFileSync(join(ROOT, 'home', 'server.yaml'), `oidc: ${JSON.stringify(oidc)}\n`),
  );
  await tp('alice', `webhook add http://${WEBHOOK_HOST}/runs`);
  const { run_id: failed } = await tp('alice', 'submit stubborn --wait', 1);
  await tp('admin', 'admin maintenance drain --reason upgrade');
  return { sampled, failed };
}

/** @param {Record<string, string>} runs @returns {[as: string, words: string][]} */
function questions({ before, training, after, sampled, failed }) {
  const byUser = {
    admin: ['users', 'groups', 'identity ls', 'audit'].map((words) => `admin ${words}`),
    alice: [
      ...['token', 'secret', 'volume', 'job', 'webhook'].map((group) => `${group} ls`),
      ...['env show sums', 'dataset show dialogues', 'rubric show clarity', 'plugin show losses'],
      ...['status', 'logs', 'metrics', 'samples', 'samples --reported'].map((verb) => `job ${verb} ${training}`),
      ...['env show carol/more-sums', 'dataset show solved'],
      ...['status', 'samples', 'tasks', 'rewards --groups'].map((verb) => `job ${verb} ${sampled}`),
      ...[`job status ${after}`, `job status ${failed}`, `compare ${before} ${after}`],
    ],
    bob: ['env ls', 'dataset ls', 'job ls --all'],
  };
  return Object.entries(byUser).flatMap(([as, all]) =>
    all.map((words) => /** @type {[string, string]} */ ([as, words])),
  );
}

/** @param {string[]} parts */
async function pack(parts) {
  const telling = [`"${hostname()}"`, `${homedir()}/`, `${homedir()}"`, release];
  for (const path of readdirSync(ROOT, { recursive: true, encoding: 'utf8' })) {
    if (!parts.includes(path.split('/')[0] ?? '') || !statSync(join(ROOT, path)).isFile()) continue;
    const bytes = readFileSync(join(ROOT, path));
    const content = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes;
    const found = telling.find((text) => content.includes(text));
    if (found) throw new Error(`${path} holds ${found}, which is this machine's. Leave that file out.`);
  }
  await create({ file: archive, cwd: ROOT, gzip: { level: 9 }, portable: true }, parts);
  console.log(`Wrote ${archive}.`);
}

/** @param {string} as @param {string} words @returns {Promise<ReturnType<typeof JSON.parse>>} */
function tp(as, words, exit = 0) {
  const home = { HOME: join(ROOT, 'user'), TUNEPLANE_HOME: join(ROOT, 'home') };
  const env = { ...home, PATH: '/usr/bin:/bin', TUNEPLANE_TOKEN: tokens[as] };
  const args = [join(ROOT, 'installation', 'bin', 'tp'), ...words.split(' '), '--json'];
  return new Promise((succeed, fail) =>
    execFile(join(ROOT, 'node', 'bin', 'node'), args, { cwd: join(ROOT, 'project'), env }, (error, stdout) =>
      (error?.code ?? 0) === exit
        ? succeed(JSON.parse(stdout))
        : fail(new Error(`tp ${words}: ${stdout}`, { cause: error })),
    ),
  );
}
