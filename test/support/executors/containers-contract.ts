// What every executor of containers must do.
import { afterEach, expect, test } from 'vitest';
import type { Deployment } from '../deployment/deployment.ts';
import { fixture } from '../files.ts';
import { PLAY } from './executor-contract.ts';
import { PLAIN_IMAGE, PYTHON_IMAGE } from './images.ts';

/** Every profile's image is `PLAIN_IMAGE`, and `small` has 200M of memory. */
export function containersContract(site: Deployment, configure: (settings?: object, engine?: object) => void): void {
  const pushPlugged = (name: string, verify = fixture('plugins/verify.py')) =>
    site.pushEnvironment(
      { name, verifier: { kind: 'plugin', entry: 'plugin/verify.py:verify' } },
      { 'plugin/verify.py': verify },
    );
  afterEach(() => configure());

  test("a job runs in the profile's image or its own, with that image's variables and no privilege", async () => {
    const experiment = site.experiment(
      'echo $IMAGE $(id -u); grep CapBnd /proc/self/status; ls /run/secrets 2>/dev/null; true',
    );
    const powers = 'CapBnd:\t0000000000000000\n';
    expect((await site.run(`submit ${experiment}`)).log).toBe(`${PLAIN_IMAGE} 65534\n${powers}`);
    const own = await site.run(`submit ${experiment} --image ${PYTHON_IMAGE}`);
    expect(own.log).toBe(`${PYTHON_IMAGE} 65534\n${powers}`);
    expect(own.spec.containers).toMatchObject({ image: PYTHON_IMAGE, runner_image: PLAIN_IMAGE });
  });

  test('a job that is killed for memory says so', async () => {
    const hog = 'node -e "for (const all = []; all.length < 40; ) all.push(Buffer.alloc(2e7, 1))"';
    const run = await site.json(`submit ${site.experiment(hog)} --profile small --wait`, {}, 1);
    expect(run).toMatchObject({ state: 'failed', reason: expect.stringMatching(/^Rank 0 was killed for memory/) });
  });

  test("with several users, plugins run only where they can be confined, and then cannot see the runner's files", async () => {
    const peek = `import os\ndef verify(task, rollout):\n    return os.getuid() != 0 and not os.path.exists("../../started")\n`;
    await pushPlugged('peeking', peek);
    await site.addUsers('bob');
    const submit = `submit ${site.experiment('node play.mjs any', PLAY)} --environment peeking`;
    configure({}, { runner_image: PYTHON_IMAGE });
    expect((await site.run(submit)).episodes).toMatchObject({ scored: 1, mean_reward: 0 });
    configure({ allow_unconfined: false }, { runner_image: PYTHON_IMAGE });
    expect(await site.refusal(submit)).toMatchObject({ code: 'isolation_unavailable' });
    configure({ allow_unconfined: false }, { runner_image: PYTHON_IMAGE, bubblewrap: true });
    expect((await site.run(submit)).episodes).toMatchObject({ scored: 1, mean_reward: 1 });
  });

  test("the sandbox runs in the runner's container, and is refused where that cannot confine it", async () => {
    const script = 'node run-code.mjs; . "$CLUSTER_SECRETS_FILE"; printf %s "$KEY" | wc -c';
    const submit = `submit ${site.experiment(script, { 'run-code.mjs': fixture('jobs/run-code.mjs') })} --secret KEY`;
    configure({ sandbox_image: 'host' });
    expect(await site.refusal(submit)).toMatchObject({ code: 'sandbox_unavailable' });
    configure({ sandbox_image: 'host', secrets_by: 'file' }, { runner_image: PYTHON_IMAGE, bubblewrap: true });
    expect((await site.run(submit)).log).toBe('sandbox says 42\n16\n');
  });
}
