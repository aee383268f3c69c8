// Workspaces in real pods, under a real kubelet and containerd. The cluster's network plugin ignores NetworkPolicy.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MIB } from '../../src/contract/limits.ts';
import { WorkspaceOutage } from '../../src/workspaces/errors.ts';
import { kubernetes } from '../../src/workspaces/kubernetes/definition.ts';
import type { ImagePlan, PreparedImage } from '../../src/workspaces/provider.ts';
import { Session, type SessionOptions } from '../../src/workspaces/session.ts';
import { H200 } from '../support/deployment/deployment.ts';
import { BASH_IMAGE, PLAIN_IMAGE, PYTHON_IMAGE } from '../support/executors/images.ts';
import { jsonl } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { episodeServerPid, killRunner, uniqueSleep } from '../support/machine/processes.ts';
import { AGENT } from '../support/workspaces/agent.ts';
import { workspaceContract } from '../support/workspaces/contract.ts';
import { cuttableLink } from '../support/workspaces/cuttable-link.ts';
import { podsForSuite } from '../support/workspaces/pods.ts';

const LIMITS = { memory_bytes: 256 * MIB, disk_bytes: 64 * MIB, processes: 64 };
const KUBELET_PORT = 10250;
const MEMORY_V1 = '/sys/fs/cgroup/memory';
const PATIENCE_MS = 200_000;

describe.skipIf(await lacks('root', 'containerd', 'network namespaces', 'bubblewrap'))('workspaces in pods', () => {
  const pods = podsForSuite();
  const { site, kubectl, podNames, pathOf } = pods;

  async function prepare(settings: object = {}, plan: ImagePlan = {}): Promise<PreparedImage> {
    const provider = await pods.start(settings);
    onTestFinished(() => provider.close());
    return provider.prepare(plan);
  }

  async function open(image: PreparedImage, options: Partial<SessionOptions> = {}) {
    const session = new Session(image, { limits: LIMITS, network: 'none', protect: [], keep: [], ...options });
    onTestFinished(() => session.close());
    const workspace = await session.current();
    const bash = (command: string) => workspace.bash(command, PATIENCE_MS);
    const say = async (command: string) => (await bash(command)).output.trim();
    const graded = (command: string) =>
      session.grade(async (grader) => (await grader.run(command, { timeoutMs: PATIENCE_MS })).stdout.trim());
    return { session, bash, say, graded };
  }

  /** The path of the test's own kubeconfig, once `change` has been made to it. */
  function kubeconfigWith(
    change: (config: { clusters: [{ cluster: { server: string } }]; users: [{ user: object }] }) => void,
  ) {
    const config = JSON.parse(readFileSync(pathOf('outside'), 'utf8'));
    change(config);
    writeFileSync(pathOf('changed'), JSON.stringify(config));
    return pathOf('changed');
  }

  describe('the contract', () => {
    workspaceContract({
      start: () => pods.start(),
      hasWritableSystem: true,
      destroy: async () => void (await kubectl('delete pods --all --wait=false')),
      leftovers: async () => [...(await podNames()), ...readdirSync(pathOf('scratch'))],
    });
  });

  describe('what the policy does to its pod', () => {
    test('leaves its files, and a shell that works', async () => {
      const { bash, say } = await open(await prepare());
      await bash('echo kept >file');
      const holdDeleted = 'for i in 3 4 5; do eval "exec $i>/tmp/$i"; rm /tmp/$i; head -c 30M /dev/zero >&$i; done';
      for (const [command, restartedFor] of [
        ['for signal in INT TERM HUP STOP KILL; do kill -$signal 1; done', undefined],
        ['kill -STOP -1', 'exit'],
        ['mkdir /etc/passwd /etc/group; kill -9 -1', 'exit'],
        ['rm /dev/zero /dev/null; sleep 50', 'exit'],
        [`${holdDeleted}; sleep 50`, 'disk'],
        ['mkdir /tmp/many; cd /tmp/many; for i in $(seq 6000); do : >$i; done; cd /workspace; sleep 50', 'disk'],
        ['rm -r /tmp/many; for i in 1 2 3; do head -c 40M /dev/zero >/tmp/$i; done; sleep 50', 'disk'],
      ] as const) {
        expect(await bash(command), command).toMatchObject({ restartedFor });
        expect(await say('sleep 1; head -c 9 /dev/zero >/dev/null && cat /workspace/file'), command).toBe('kept');
      }
    });

    test('meets its limit of disk though it has stopped the gauge', async () => {
      const { bash } = await open(await prepare());
      const stop = `for p in /proc/[0-9]*; do grep -qa 'gaug[e].watch' $p/cmdline && kill -STOP \${p#/proc/} && echo stopped; done`;
      expect((await bash(stop)).output).toContain('stopped');
      const fill = 'for i in 1 2 3; do head -c 40M /dev/zero >/tmp/$i; done; sleep 50';
      expect(await bash(fill)).toMatchObject({ restartedFor: 'disk' });
    });

    test('is graded even after it has removed everything else', async () => {
      const { bash, graded } = await open(await prepare());
      await bash('echo done >answer; rm -rf /bin /etc /lib /lib64 /tmp /usr /dev; while :; do :; done');
      await expect.poll(() => bash('true')).toMatchObject({ isRuined: true });
      expect(await graded('cat answer')).toBe('done');
    });

    test("is no outage even if it ends the container's first process", async () => {
      const { session, bash, graded } = await open(await prepare());
      await bash('echo lost >answer');
      await bash('python3 -c "import resource as r; r.prlimit(1, r.RLIMIT_CPU, (0, 0))"; sleep 50');
      expect(await bash('true')).toMatchObject({ isRuined: true });
      expect(await session.finish()).toMatchObject({ diff: '', undone: [expect.stringContaining('ruined')] });
      expect(await graded('ls; echo graded')).toBe('graded');
      expect(pods.notices.at(-1)).toContain('none of its changes are graded');
    });

    test("cannot make a snapshot much larger than the disk it used, and the image's own files show in the diff", async () => {
      const { session, bash, graded } = await open(await prepare({}, { workdir: '/etc' }), { keep: ['/etc/'] });
      await bash('echo more >>nsswitch.conf; for i in $(seq 9); do truncate -s 60M /tmp/$i; done');
      expect((await session.finish()).diff).toContain(' hosts: files\n+more\n');
      expect(await graded('cat /tmp/? | wc -c')).toBe(String(60 * MIB));
      expect(pods.notices.at(-1)).toContain('8 files are too large to copy');
      expect((await session.finish()).undone).toEqual(['(the content of files that are too large to copy: 8)']);
    });

    test('cannot pass a link to the tests off as its twin', async () => {
      const { bash, graded } = await open(await prepare());
      await bash("ln -s /tests $'\\xfe'; echo twin >$'\\xff'");
      expect(await graded('find . -type l | wc -l; cat ./*')).toBe('0\ntwin');
    });
  });

  describe('the network', () => {
    const connect = (address: string, port: number, first = '') =>
      `python3 -c "import socket; s = socket.socket(); s.settimeout(2); ${first}s.connect(('${address}', ${port})); print('reached')" 2>&1 | tail -1`;

    test('leads out only when asked for, and never to another workspace', async () => {
      // The cluster's own kubelet stands in for the internet and for a private service.
      const { daemons } = pods.cluster();
      const [outside, mirror, service] = ['192.0.2.1', '10.99.0.1', '10.99.0.2'];
      for (const address of [outside, mirror, service])
        await daemons.run(['ip', 'address', 'add', address, 'dev', 'lo']);
      const image = await prepare(
        { allowed_networks: [`${mirror}/32`] },
        { setup: `${connect(outside, KUBELET_PORT)} >/seen` },
      );
      const online = () => open(image, { network: 'always' });
      const [first, second, offline] = await Promise.all([online(), online(), open(image)]);
      expect(await offline.say('cat /seen')).toBe('reached');
      expect(await offline.say(connect(outside, KUBELET_PORT))).toContain('unreachable');
      expect(await offline.say('ip link set eth0 up')).toContain('not permitted');
      for (const address of [outside, mirror]) expect(await first.say(connect(address, KUBELET_PORT))).toBe('reached');
      expect(await first.say(connect(service, KUBELET_PORT))).toContain('denied');

      const onDevice = "s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b'eth0'); ";
      const address = await first.say("ip -o address show eth0 | awk '{ print $4 }' | cut -d / -f 1");
      expect(address).toMatch(/^10\.77\.0\.\d+$/);
      await first.bash(
        `python3 -c "import socket, time; s = socket.socket(); ${onDevice}s.bind(('', 80)); s.listen(); time.sleep(99)" &`,
      );
      await expect.poll(() => daemons.run(['sh', '-c', connect(address, 80)])).toBe('reached');
      expect(await second.say(connect(address, 80))).toContain('denied');
      expect(await second.say(connect(address, 80, onDevice))).toMatch(/timed out|No route/);
    });

    test('is refused where workspaces could reach each other', async () => {
      const image = await prepare({ blocked_networks: ['192.168.0.0/16'] });
      await expect(open(image, { network: 'always' })).rejects.toThrow(
        "Add the cluster's pod range to blocked_networks",
      );
    });
  });

  describe('the cluster', () => {
    afterEach(() => kubectl('delete quota --all'));

    test('says what is wrong with an image', async () => {
      const named = (name: string) => prepare({ start_timeout: 12 }, { source: { name } });
      await expect(named(PYTHON_IMAGE)).rejects.toThrow('Add bash to the image');
      await expect(named('127.0.0.1:9/absent:1')).rejects.toThrow('the image 127.0.0.1:9/absent:1 cannot be pulled');
    });

    test.skipIf(!existsSync(MEMORY_V1))('is an outage when it kills a command for its own want of memory', async () => {
      await expect.poll(podNames).toEqual([]);
      const workspace = await (await open(await prepare())).session.current();
      const run = (command: string) => workspace.run(command, { timeoutMs: PATIENCE_MS });
      expect(await run('kill -9 $$')).toMatchObject({ exitCode: 137 });
      // To the container, a limit on the cgroup above it is the same as a full node.
      const uid = await kubectl('get pods --sort-by .metadata.creationTimestamp -o jsonpath={.items[-1].metadata.uid}');
      const cgroup = execFileSync('find', [MEMORY_V1, '-ignore_readdir_race', '-name', `pod${uid}`, '-print', '-quit']);
      writeFileSync(`${String(cgroup).trim()}/memory.limit_in_bytes`, String(128 * MIB), { flag: 'r+' });
      await expect(run(`exec python3 -c "held = b'x' * 200 * 2**20"`)).rejects.toThrow('ran out of memory');
    });

    test('may not change an image under a run', async () => {
      const { ctr } = pods.cluster();
      const name = 'localhost/moving:1';
      await ctr('images', 'tag', BASH_IMAGE, name);
      const image = await prepare({}, { source: { name } });
      await ctr('images', 'rm', name);
      await ctr('images', 'tag', PLAIN_IMAGE, name);
      await expect(open(image)).rejects.toThrow(`${name} was ${image.record.digest} when the run began`);
    });

    test('is waited for when it is full, and is an outage with the reason in the end', async () => {
      const image = await prepare({ start_timeout: 20 });
      await expect(open(image, { limits: { ...LIMITS, memory_bytes: 2 ** 50 } })).rejects.toThrow(
        /no node has room.*memory/,
      );
      await expect.poll(podNames).toEqual([]);
      await kubectl('create quota one --hard pods=1');
      const first = await open(image);
      await first.bash('echo done >answer');
      await expect(open(image)).rejects.toThrow(/exceeded quota: one/);
      expect(await first.graded('cat answer')).toBe('done');
    });

    test.for(['cut', 'silence'] as const)(
      'is an outage after a %s of the API server, and the pod ends',
      async (how) => {
        const server = new URL(JSON.parse(readFileSync(pathOf('outside'), 'utf8')).clusters[0].cluster.server);
        const link = await cuttableLink(Number(server.port));
        const kubeconfig = kubeconfigWith(({ clusters }) => {
          clusters[0].cluster.server = `https://127.0.0.1:${link.port}`;
        });
        const { session, bash } = await open(await prepare({ kubeconfig }));
        const sleep = uniqueSleep();
        const answer = expect(bash(sleep.command)).rejects.toThrow(WorkspaceOutage);
        await expect.poll(sleep.count).toBe(1);
        link[how]();
        await answer;
        await expect(session.finish()).rejects.toThrow(WorkspaceOutage);
        await expect.poll(sleep.count, { timeout: 150_000 }).toBe(0);
        await kubernetes.sweep?.(pods.settings(), 'run-other');
        expect(await podNames()).toHaveLength(1);
        await kubernetes.sweep?.(pods.settings(), 'run-test');
        await expect.poll(podNames).toEqual([]);
      },
    );

    test('is asked at admission', async () => {
      const demand = { images: [BASH_IMAGE], hasDockerfiles: false, hasSetup: false, hasNetwork: false };
      const objection = (settings: object, more = {}, isOnServer = true) =>
        kubernetes.objection(pods.settings(settings), { ...demand, ...more }, { isOnServer, isInContainer: false });
      const signedIn = (user: object) => ({
        kubeconfig: kubeconfigWith(({ users }) => {
          users[0].user = user;
        }),
      });
      expect(await objection({})).toBeUndefined();
      expect(await objection({}, { images: ['host'] })).toContain('need an OCI image');
      expect(await objection({}, { hasDockerfiles: true })).toContain('push it to a registry');
      expect(await objection({}, {}, false)).toContain('cannot reach');
      expect(await objection({ kubeconfig: '/absent' })).toContain('cannot be read');
      expect(await objection({ context: 'absent' })).toContain('has no context "absent"');
      expect(await objection({ namespace: 'kube-public' })).toContain('may not create pods');
      expect(await objection(signedIn({ exec: { command: 'false' } }))).toContain('through a plugin');
      expect(await objection(signedIn({ token: await kubectl('create token server') }))).toContain('expires within');
      const administrator = JSON.parse(await kubectl('config view --raw -o json')).users[0].user;
      expect(await objection(signedIn(administrator))).toContain('can read every secret');
      await kubectl('label namespace default pod-security.kubernetes.io/enforce=baseline');
      onTestFinished(async () => void (await kubectl('label namespace default pod-security.kubernetes.io/enforce-')));
      await expect.poll(() => objection({})).toMatch(/does not admit.*NET_ADMIN/);
    });
  });

  describe('a job', () => {
    const agent = site.experiment('node agent.mjs', { 'agent.mjs': AGENT });
    const job = (verb: string, command: string, profile = 'here') => [
      ...`${verb} ${agent} --environment sums --profile ${profile} --env-var`.split(' '),
      `COMMAND=${command}`,
    ];

    beforeAll(async () => {
      site.configure({
        host: '0.0.0.0',
        port: 8470,
        public_url: 'http://10.77.0.1:8470',
        sandbox_image: 'host',
        allowed_images: [BASH_IMAGE],
        workspaces: pods.choice({ kubeconfig: pathOf('from-pods') }),
        executors: {
          kubernetes: { kubeconfig: pods.cluster().kubeconfig, runner_image: PYTHON_IMAGE, bubblewrap: true },
        },
        profiles: { here: H200, pod: { executor: 'kubernetes', image: PLAIN_IMAGE } },
      });
      const held = { 'eval.jsonl': jsonl([{ prompt: 'What is 888 + 7000?', answer: 7888 }]) };
      await site.pushEnvironment({ workspace: { image: BASH_IMAGE, setup: 'echo prepared >note' } }, held);
    });

    test.for(['here', 'pod'])(
      'whose runner is %s runs its setup, plays in a pod, and reports the image',
      async (profile) => {
        const run = await site.run(job('eval', 'cat note; echo more >>note; env', profile));
        expect(run.log).toMatch(/^prepared$.*^IMAGE=localhost\/bash:1$/ms);
        expect(run.log).not.toMatch(/^(TUNEPLANE|KUBERNETES)_/m);
        expect(run.report).toMatchObject({
          score: 1,
          images: [{ name: BASH_IMAGE, digest: expect.stringMatching(/^sha256:/) }],
        });
        expect((await site.tp(`job samples ${run.run_id}`)).stdout).toMatch(/\+\+\+ b\/note.* prepared.*\+more/s);
        const { token } = JSON.parse(readFileSync(pathOf('outside'), 'utf8')).users[0].user;
        expect(JSON.stringify(run)).not.toContain(token);
        await expect.poll(podNames).toEqual([]);
      },
    );

    test.for([
      ['a stop', (runId: string) => site.api().stop(runId)],
      ['its runner is killed', killRunner],
      ['its episode server is killed', (runId: string) => process.kill(episodeServerPid(site, runId), 'SIGKILL')],
    ] as const)('leaves nothing after %s', async ([, end]) => {
      const sleep = uniqueSleep();
      const runId = await site.start(job('submit', `setsid ${sleep.command} & ${sleep.command}`));
      await expect.poll(sleep.count).toBe(2);
      await end(runId);
      expect((await site.ended(runId)).episodes.scored).toBe(0);
      await expect.poll(async () => [sleep.count(), await podNames()]).toEqual([0, []]);
    });

    test('ends its pods though the server is not there to sweep them', async () => {
      const sleep = uniqueSleep();
      const runId = await site.start(job('submit', sleep.command));
      await expect.poll(sleep.count).toBe(1);
      await site.tp('server stop');
      process.kill(episodeServerPid(site, runId), 'SIGKILL');
      await expect
        .poll(() => kubectl('get pods -o jsonpath={.items[*].status.phase}'), { timeout: 30_000 })
        .toBe('Succeeded');
      await site.json('job ls');
      await expect.poll(podNames).toEqual([]);
    });
  });
});
