// REINFORCE, with each task's group of rollouts as its own baseline, as in GRPO.
import { EnvironmentClient, report } from 'tuneplane';
import { Policy, play, sample, seededRandom } from './policy.mjs';

const STEPS = 40;
const TASKS_PER_STEP = 12;
const GROUP_SIZE = 16;
const LEARNING_RATE = 0.15;
// A control: with rewards dealt out at random among a step's rollouts, there must be nothing to learn.
const SHUFFLE_REWARDS = process.argv.includes('--shuffle-rewards');

/** @typedef {import('./policy.mjs').Choice & {rollouts: {move: import('./policy.mjs').Move, reward: number}[]}} Group */

const { TUNEPLANE_CHECKPOINT_DIR: checkpoint, TUNEPLANE_OUT_DIR: outDir = '.' } = process.env;
const policy = checkpoint ? Policy.load(checkpoint) : new Policy();
/** @type {Map<string, number>} */
const squaredGradients = new Map();
const random = seededRandom(1_234_567);

const lead = await EnvironmentClient.connect();
const sessions = [lead, ...(await Promise.all(Array.from({ length: 3 }, () => EnvironmentClient.connect())))];
const [tools, { num_tasks: taskCount }] = await Promise.all([lead.listTools(), lead.state()]);
report.init({ hparams: { STEPS, TASKS_PER_STEP, GROUP_SIZE, LEARNING_RATE, SHUFFLE_REWARDS } });

for (let step = 1; step <= STEPS; step++) {
  const groups = await collectGroups(step);
  const rollouts = groups.flatMap((group) => group.rollouts);
  const reward = mean(rollouts.map((rollout) => rollout.reward));
  if (SHUFFLE_REWARDS) shuffleRewards(rollouts);
  update(groups);
  report.log({ reward }, step);
  const bar = '#'.repeat(Math.round(reward * 40)).padEnd(40, '.');
  if (step === 1 || step % 2 === 0)
    console.log(`step ${String(step).padStart(2)}/${STEPS}  reward ${reward.toFixed(2)}  ${bar}`);
}
policy.save(outDir);
for (const session of sessions) session.close();

/**
 * @param {number} step
 * @returns {Promise<Group[]>}
 */
async function collectGroups(step) {
  // Each group draws from a generator of its own, so the result does not depend on which session is quicker.
  const plans = Array.from({ length: TASKS_PER_STEP }, () => ({
    index: Math.floor(random() * taskCount),
    draw: seededRandom(1 + Math.floor(random() * 1e9)),
  }));
  const shares = sessions.map(async (session, turn) => {
    const groups = [];
    for (const { index, draw } of plans.filter((_, at) => at % sessions.length === turn)) {
      groups.push(await collectGroup(session, { index, train_step: step }, draw));
    }
    return groups;
  });
  return (await Promise.all(shares)).flat();
}

/**
 * A fault throws here, and ends the run: it is never trained on as a zero.
 * @param {EnvironmentClient} session
 * @param {{index: number, train_step: number}} task
 * @param {() => number} draw
 * @returns {Promise<Group>}
 */
async function collectGroup(session, task, draw) {
  const choice = policy.consider((await session.reset(task)).prompt, tools);
  const rollouts = [];
  while (rollouts.length < GROUP_SIZE) {
    if (rollouts.length > 0) await session.reset(task);
    const move = sample(choice, draw);
    rollouts.push({ move, reward: await play(session, move) });
  }
  return { ...choice, rollouts };
}

/**
 * One AdaGrad step. A group's advantages sum to zero, so the softmax's own term drops out of the gradient.
 * @param {Group[]} groups
 */
function update(groups) {
  /** @type {Map<string, number>} */
  const gradient = new Map();
  for (const { rollouts } of groups) {
    const baseline = mean(rollouts.map(({ reward }) => reward));
    for (const { move, reward } of rollouts) {
      for (const feature of move.features) gradient.set(feature, (gradient.get(feature) ?? 0) + reward - baseline);
    }
  }
  for (const [feature, slope] of gradient) {
    const squared = (squaredGradients.get(feature) ?? 1) + slope ** 2;
    squaredGradients.set(feature, squared);
    policy.weights.set(feature, (policy.weights.get(feature) ?? 0) + (LEARNING_RATE * slope) / Math.sqrt(squared));
  }
}

/** @param {{reward: number}[]} rollouts */
function shuffleRewards(rollouts) {
  const rewards = rollouts.map(({ reward }) => reward);
  for (const rollout of rollouts) [rollout.reward = 0] = rewards.splice(Math.floor(random() * rewards.length), 1);
}

/** @param {number[]} values */
function mean(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
