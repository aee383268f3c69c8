import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

test.skipIf(await lacks('python3.10 or later'))(
  'the callback reports what a real Trainer logs, from inside a job',
  async () => {
    const site = Deployment.forTest();
    const env = await virtualEnvironment('torch', 'transformers', 'accelerate');
    const experiment = site.experiment('python3 hf_trainer.py', { 'hf_trainer.py': fixture('trainers/hf_trainer.py') });
    const run = await site.run(`submit ${experiment} --env-var HF_HUB_OFFLINE=1 --env-var HF_HUB_DISABLE_TELEMETRY=1`, {
      env,
    });

    const history: { step: number; loss?: number }[] = JSON.parse(
      readFileSync(join(run.out_dir, 'history.json'), 'utf8'),
    );
    const losses = history.flatMap(({ step, loss }) => (loss === undefined ? [] : [{ step, value: loss }]));
    expect(losses).toHaveLength(4);
    expect(await site.json('job metrics --key train/loss')).toMatchObject(losses);
    expect(run.hparams).toMatchObject({ learning_rate: 0.01, max_steps: 4 });
    expect((await site.json('job metrics')).slice(-3)).toMatchObject([3, 1, 1.5].map((value) => ({ step: 7, value })));
  },
);
