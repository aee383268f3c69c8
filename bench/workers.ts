// The memory of many open episodes, each of which holds a worker whose tools have imported sympy.
import { bytesOf, type Finding, familyOf } from './measure.ts';
import { withSite } from './site.ts';
import { pushSums } from './sums.ts';
import { withTrainer } from './trainer.ts';

const EPISODES = 2048;
const SYMPY = 'sympy==1.14.0';

const calculatorThatGives = (sum: string) => `import sympy

class Calculator:
    def add(self, a: int, b: int) -> int:
        """Adds two whole numbers."""
        return int(${sum})
`;

export async function workers(): Promise<Finding[]> {
  const work = `Memory of ${EPISODES.toLocaleString('en')} open episodes whose tools import sympy`;
  return [
    { work, unit: 'GB', ours: await gigabytesWith('a + b'), target: ['at most', 4] },
    {
      work: 'The same, when each call also runs its parser',
      unit: 'GB',
      ours: await gigabytesWith('sympy.sympify(f"{a} + {b}")'),
    },
  ];
}

function gigabytesWith(sum: string): Promise<number> {
  return withSite(async (site) => {
    const files = { 'sums/plugin/calculator.py': calculatorThatGives(sum), 'sums/plugin/requirements.txt': SYMPY };
    await pushSums(site, { withTool: true, maxWorkers: EPISODES, files });
    const { variables } = await site.hold('--environment', 'sums');
    return withTrainer('batch', variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', async (play) => {
      // Workers are reused, so they are measured in their second episode.
      await play({ episodes: EPISODES, calls: 8 });
      await site.untilStored(EPISODES);
      await play({ episodes: EPISODES, calls: 8, leaveOpen: true });
      const [, ...job] = familyOf(site.address.pid);
      return job.reduce((total, pid) => total + bytesOf(pid), 0) / 1e9;
    });
  });
}
