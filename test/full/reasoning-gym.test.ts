// Every dataset of the real reasoning-gym, through the real command.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { TaskPage } from '../../src/contract/api/registry.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { askReasoningGym, gymFiles } from '../support/drivers/reasoning-gym.ts';
import type { Files } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { shareSourcePackages } from '../support/machine/source-packages.ts';
import { shortcutsIn } from '../support/shortcuts.ts';

const COMPOSITE = { datasets: [{ name: 'leg_counting' }, { name: 'countdown', weight: 2 }] };
const WITHOUT_REFERENCE = ['boxnet', 'rush_hour'];

/** Finds the scorers that execute a reply by watching them, so that the adapter's list is held to the package. */
const SURVEY = `from reasoning_gym.factory import DATASETS
ran = []
def watch(event, arguments):
    if event == "exec" and "zqxv" in repr((arguments[0].co_names, arguments[0].co_consts)):
        ran.append(name)
sys.addaudithook(watch)
for name in set(DATASETS) - {"composite"}:
    dataset = reasoning_gym.create_dataset(name, seed=1, size=1)
    entry = dataset[0]
    try:
        dataset.score_answer("zqxv + 1", entry)
    except Exception:
        pass
print()
print(json.dumps({"names": sorted(DATASETS), "executing": sorted(set(ran))}))`;

describe.skipIf(await lacks('bubblewrap', 'python3.10 or later', 'g++'))('reasoning-gym', () => {
  const site = Deployment.forSuite({}, { TUNEPLANE_SANDBOX_IMAGE: 'host' });
  const locked: Files = {};
  const folderOf = (dataset: string) => {
    const source = { dataset, config: dataset === 'composite' ? COMPOSITE : {}, train: 2, eval: 4 };
    return site.folder({ ...gymFiles(source, { name: dataset }), ...locked });
  };

  beforeAll(async () => {
    shareSourcePackages(site.home.home);
    const dir = folderOf('leg_counting');
    await site.json(['env', 'push', dir]);
    locked['source.lock'] = readFileSync(join(dir, 'source.lock'));
  });

  test('every dataset publishes, its references score, and those that execute a reply need the sandbox', async () => {
    const { names, executing } = await askReasoningGym(SURVEY);
    expect([names.length, executing.length]).toEqual([106, 9]);
    let tasks: TaskPage['tasks'] = [];
    const model = await scriptedService(({ body }) => {
      const task = tasks.find(({ prompt }) => JSON.stringify(prompt) === JSON.stringify(body.messages));
      return { body: completion(String(task?.columns?.solution)) };
    });
    for (const name of names) {
      const { manifest, splits, ref, warnings } = await site.json(['env', 'push', folderOf(name)]);
      expect.soft(splits, name).toEqual({ train: 2, eval: 4 });
      expect.soft(manifest.exported.executes_policy_code, name).toBe([...executing, 'composite'].includes(name));
      ({ tasks } = await site.api().tasks({ ref, split: 'eval', offset: 0, limit: 4 }));
      const { report } = await site.run(`eval --environment ${ref} --model-url ${model.url}/v1 --model references`);
      expect.soft(report?.score === 1, name).toBe(!WITHOUT_REFERENCE.includes(name));
      console.info(name, report?.score, ...warnings);
    }
  }, 7_200_000);

  test.for(['isomorphic_strings', 'list_functions', 'polynomial_multiplication', 'ransom_note'])(
    '%s, whose tasks depend on the order of a set, is the same at every push',
    async (name) => {
      const dir = site.folder(gymFiles({ dataset: name, train: 30 }, { name: `again-${name}` }));
      const { digest } = await site.json(['env', 'push', dir], { env: { PYTHONHASHSEED: '1' } });
      expect(await site.json(['env', 'push', dir], { env: { PYTHONHASHSEED: '2' } })).toMatchObject({ digest });
    },
  );

  test.for([
    ['coin_flip', 'failed'],
    ['game_of_life_halting', 'failed'],
    ['puzzle24', 'failed'],
    ['knights_knaves', 'passed'],
    ['syllogism', 'passed'],
  ])('the check for shortcuts in %s has %s', async ([dataset, status]) => {
    const dir = site.folder({ ...gymFiles({ dataset, eval: 24 }), ...locked });
    expect(await shortcutsIn(site, dir)).toMatchObject({ status });
  });

  test('the push warns of a dataset that pays any text', async () => {
    const { warnings } = await site.json(['env', 'push', folderOf('game_of_life_halting')]);
    expect(warnings).toContainEqual(expect.stringContaining('pays nonsense 1.00'));
  });
});
