import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Daemons } from '../support/daemons/daemons.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { harborManifest, harborTask, scriptOf } from '../support/drivers/harbor.ts';
import { lacks } from '../support/machine/needs.ts';
import { buildShellImage } from '../support/workspaces/shell-image.ts';

const BASE = 'localhost/shell:1';
/** It solves the first task, and does nothing in the second. */
const AGENT = `import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
for (const [index, command] of ['./.tools/add >sum', 'true'].entries()) {
  await environment.reset({ index });
  await environment.callTool('bash', { command });
  await environment.reply('Done.');
}
environment.close();`;

const builtTask = (folder: string, term: number) =>
  harborTask(folder, term, {
    'task.toml': 'version = "1.0"',
    'environment/Dockerfile': `FROM ${BASE}\nWORKDIR /app\nENV TERM_ONE=${term}\nCOPY . .\nRUN ["bash", "-c", "echo 7000 >other"]`,
    'environment/.dockerignore': 'ignored',
    'environment/.gitignore': '.tools',
    'environment/ignored': '',
    'environment/.tools/add': '#!/bin/bash\necho $((TERM_ONE + $(cat other)))',
    'tests/test.sh': scriptOf(`[ ! -e ignored ] && [ "$(cat sum)" = ${term + 7000} ]`),
    'solution/solve.sh': '/solution/helper',
    'solution/helper': '#!/bin/bash\n./.tools/add >sum',
  });

describe.skipIf(await lacks('root', 'docker', 'bubblewrap', 'network namespaces', "the system's python3"))(
  'Harbor tasks with Dockerfiles',
  () => {
    let daemons: Daemons | undefined;
    afterAll(() => daemons?.close());
    const site = Deployment.forSuite({}, { TUNEPLANE_SANDBOX_IMAGE: 'host', PATH: `/usr/bin:${process.env.PATH}` });
    const dir = site.folder({
      ...harborManifest({ eval: 'eval' }),
      ...builtTask('train/first', 111),
      ...builtTask('eval/second', 888),
      ...builtTask('eval/third', 999),
    });

    beforeAll(async () => {
      const started = new Daemons(await site.goOffline(), 'docker');
      daemons = started;
      site.env.DOCKER_HOST = `unix://${started.dir}/docker.sock`;
      const docker = (...words: string[]) => started.run(['/usr/bin/docker', ...words], { env: site.env });
      const tar = join(started.dir, 'base.tar');
      execFileSync('sh', ['-c', 'cd "$0" && mkdir -m 1777 tmp && tar -cf "$1" .', buildShellImage(started.dir), tar]);
      await started.until(() => docker('version'));
      await docker('import', tar, BASE);
    });

    test('tp env check shows that the solution beats doing nothing', async () => {
      const { checks } = await site.json(['env', 'check', dir]);
      expect(checks).toContainEqual({
        name: 'reference',
        status: 'passed',
        message: expect.stringContaining('3 tasks'),
      });
      expect(checks).toContainEqual({ name: 'empty', status: 'passed', message: expect.stringContaining('3 tasks') });
    });

    test("an evaluation needs their base to be allowed, and builds them with the server's Docker", async () => {
      await site.json(['env', 'push', dir]);
      const words = ['eval', site.experiment('node agent.mjs', { 'agent.mjs': AGENT }), '--environment', 'sums'];
      expect((await site.refusal(words)).message).toContain(`does not allow: ${BASE}`);
      site.configure({ allowed_images: [BASE], workspaces: { kind: 'bubblewrap', dir: join(site.dir, 'disk') } });
      const { log, report } = await site.run(words);
      expect(log).toContain('Building the image eval/second with docker');
      expect(report).toMatchObject({ score: 0.5, images: [expect.anything(), expect.anything()] });
    });
  },
);
