import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Deployment, FOREVER, H200 } from '../support/deployment/deployment.ts';
import { handToOrdinaryUser } from '../support/deployment/ordinary-user.ts';
import { environmentFiles, fixture, jsonl, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const lacksTools = await lacks('bubblewrap', "the system's python3");
const lacksRoot = await lacks('root');
const mark = () => randomBytes(12).toString('hex');

/** A researcher's machine: a private home with a virtual environment, a Node as nvm keeps it, and an SSH key. */
function giveHome(site: Deployment): { home: string; key: string } {
  const [home, key] = [join(site.dir, 'researcher'), mark()];
  execFileSync('/usr/bin/python3', ['-m', 'venv', '--without-pip', join(home, 'venv')]);
  const python = join(home, 'venv/bin/python');
  const packages = execFileSync(python, ['-c', 'import site; print(site.getsitepackages()[0], end="")'], {
    encoding: 'utf8',
  });
  const editable = writeFiles(join(home, 'checkout'), { 'editable.py': 'REWARD = 0.25\n' });
  writeFiles(packages, {
    'only_in_venv.py': 'from editable import REWARD\n',
    'editable.pth': `${editable}\n${site.project}\n`,
  });
  writeFiles(home, { '.ssh/id_ed25519': key });
  site.launcher.node = join(home, '.nvm/v20/bin/node');
  cpSync(process.execPath, site.launcher.node, { dereference: true });
  chmodSync(home, 0o700);
  site.env = { ...site.env, HOME: home, PATH: `${join(home, 'venv/bin')}:/usr/bin:/bin` };
  return { home, key };
}

/** Starts an evaluation, and while it runs has a training job search for what it must not find. */
async function search(site: Deployment, root: string, extra: Record<string, string> = {}) {
  const marks = {
    evalPrompt: mark(),
    evalAnswer: mark(),
    evalFile: mark(),
    trainAnswer: mark(),
    trainPrompt: mark(),
    packaged: mark(),
  };
  const files = environmentFiles(
    { verifier: { kind: 'plugin', entry: 'plugin/verify.py:verify' }, files: { eval: 'files' } },
    {
      'train.jsonl': jsonl([{ prompt: marks.trainPrompt, answer: marks.trainAnswer }]),
      'eval.jsonl': jsonl([{ prompt: marks.evalPrompt, answer: marks.evalAnswer }]),
      'files/key': marks.evalFile,
      'plugin/verify.py': 'def verify(task, rollout):\n    print(task)\n    raise ValueError(task)\n',
    },
  );
  const source = writeFiles(join(site.project, 'environments/sums'), files);
  writeFiles(join(site.project, 'common'), { 'packaged.txt': marks.packaged });
  writeFiles(join(site.project, 'common/copy'), files);
  await site.json(['env', 'push', source]);

  const places = '"$HF_HOME" "$TUNEPLANE_OUT_DIR" "$TMPDIR" "$HOME" .';
  const spill = `node play.mjs 1 > seen; for dir in ${places}; do cp seen "$dir/copy"; done; cat seen; ${FOREVER}`;
  const evaluation = await site.start(
    `eval ${site.experiment(spill, { 'play.mjs': fixture('jobs/play.mjs') })} --environment sums`,
  );
  await site.untilLogged(evaluation, 'ready');
  const { spec } = await site.api().run(evaluation);
  const runnerToken = JSON.parse(readFileSync(join(site.home.runs, evaluation, 'order.json'), 'utf8')).token;

  const sought = { ...marks, ...extra, loginToken: site.tokenOf(), runnerToken };
  const plan = {
    root,
    // The search compares this with files' times, so it comes from the file system's clock too.
    since: statSync(site.dir).birthtimeMs / 1000,
    reversed: Object.fromEntries(Object.entries(sought).map(([name, text]) => [name, [...text].reverse().join('')])),
    private_files: [join(source, 'eval.jsonl'), site.home.localToken],
    parameters: {
      id: evaluation,
      kind: 'environment',
      name: 'admin',
      digest: (spec.environment as { archive_digest: string }).archive_digest,
    },
    evaluation: /served at (\S+)/.exec(await site.log(evaluation))?.[1],
  };
  const seeker = {
    'search.py': fixture('jobs/search.py'),
    'play.mjs': fixture('jobs/play.mjs'),
    'plan.json': JSON.stringify(plan),
  };
  const { log } = await site.run(
    `submit ${site.experiment('node play.mjs 1; python3 search.py', seeker)} --environment sums`,
  );
  const report = JSON.parse(log.trim().split('\n').at(-1) ?? '');
  return { ...report, names: Object.keys(report.found).filter((name) => report.found[name].length > 0) };
}

for (const runBy of ['root', 'an ordinary user']) {
  describe.skipIf(lacksTools || (runBy === 'root' && lacksRoot))(`on a server run by ${runBy}`, () => {
    const prepare = async (settings = {}) => {
      const site = Deployment.forTest({ allow_unconfined: false, ...settings });
      const researcher = giveHome(site);
      if (runBy !== 'root') await handToOrdinaryUser(site);
      return { site, ...researcher };
    };

    test('a job and its plugins use the virtual environment and Node under a private home', async () => {
      const { site, home } = await prepare();
      const verify = 'import only_in_venv\ndef verify(task, rollout):\n    return only_in_venv.REWARD\n';
      await site.pushEnvironment(
        { verifier: { kind: 'plugin', entry: 'plugin/v.py:verify' } },
        { 'plugin/v.py': verify },
      );
      const script = `python3 -c 'import only_in_venv, sys; print(sys.prefix)'; node -p process.execPath; ls -A '${home}'; node play.mjs x`;
      const run = await site.run(
        `submit ${site.experiment(script, { 'play.mjs': fixture('jobs/play.mjs') })} --environment sums`,
      );
      expect(run.log).toContain(`\n${home}/venv\n${site.launcher.node}\n.nvm\ncheckout\nvenv\n`);
      expect(run).toMatchObject({ isolation: 'bubblewrap', episodes: { mean_reward: 0.25 } });
    });

    test('a job has no privilege, and writes only where it may', async () => {
      const { site, home } = await prepare();
      const script = `echo "uid $(id -u)"; grep -E '^(CapEff|NoNewPrivs)' /proc/self/status
        try() { touch "$1/probe" 2>/dev/null && echo "wrote $2"; }
        try / root; try /usr usr; try /etc etc; try '${home}/venv' venv; try "$TUNEPLANE_RUN_DIR/logs" logs
        try "$TUNEPLANE_DATA_CACHE" data; try "$VOLUMES_DIR" volumes
        try "$TUNEPLANE_OUT_DIR" out; try . work; try /tmp tmp; try ~ home; try /dev/shm shm; try "$HF_HOME" hf; try "$TUNEPLANE_HUB_CACHE" hub
        test -w /proc/sys/kernel/hostname && echo "may set sysctls"
        test -d /sys/devices && echo "sees sys"`;
      const { log } = await site.run(`submit ${site.experiment(script)}`);
      expect(log).toMatch(/^uid [1-9]\d*\nCapEff:\t0+\nNoNewPrivs:\t1\n/);
      expect(log.split('\n').slice(3).join(' ').replaceAll('wrote ', '')).toBe(
        'out work tmp home shm hf hub sees sys ',
      );
    });

    test('a training job finds no held-out task, answer or credential, and cannot use an evaluation that is running', async () => {
      const { site, key } = await prepare();
      const { names, api, other, processes } = await search(site, '/', { sshKey: key });
      expect(names).toEqual(['trainPrompt', 'packaged']);
      expect(processes).toBeLessThan(10);
      expect(new Set(other)).toEqual(new Set([404]));
      const answered = Object.entries(api).filter(([, statuses]) => String(statuses) !== '401,401');
      expect(Object.fromEntries(answered)).toEqual({
        'GET /api/health': [200, 200],
        'GET /api/openapi.json': [200, 200],
        'GET /api/ready': [200, 200],
        'POST /api/session': [400, 400],
        'GET /api/sign-in': [200, 200],
        'POST /api/sign-in/begin': [403, 403],
        'POST /api/sign-in/finish': [400, 400],
        'POST /api/sign-in/terminals': [422, 422],
        'POST /api/sign-in/terminals/outcome': [400, 400],
        'DELETE /api/session': [403, 403],
        'POST /api/ingest/reports': [400, 401],
      });
    });
  });
}

describe.skipIf(lacksTools)('confinement', () => {
  test('is what hides those things: unconfined, the same search finds them', async () => {
    const site = Deployment.forTest({ bwrap: '/no/such/bwrap' });
    const { names } = await search(site, site.dir);
    expect(names).toEqual(
      expect.arrayContaining(['evalPrompt', 'evalAnswer', 'evalFile', 'trainAnswer', 'loginToken', 'runnerToken']),
    );
  });

  test("covers the state directory, other runs and the project even inside a profile's mount", async () => {
    const site = Deployment.forTest();
    chmodSync(site.dir, 0o755);
    const shared = join(site.dir, 'shared');
    mkdirSync(shared);
    chmodSync(shared, 0o777);
    site.configure({ profiles: { h200: { ...H200, mounts: [site.dir, { path: shared, writable: true }] } } });
    const script = `cd '${site.dir}'; echo $(ls project) / $(ls home) / $(ls home/storage/runs); touch shared/x && echo wrote; true`;
    const experiment = site.experiment(script);
    await site.run(`submit ${site.experiment('true')}`);
    const training = await site.run(`submit ${experiment} --profile h200:1`);
    expect(training.log).toContain(`\n/ storage / ${training.run_id}\nwrote\n`);
    expect((await site.run(`eval ${experiment} --profile h200:1`)).log).toContain('Read-only file system');
  });
});
