// Plays each task with the policy's likeliest move. The score is the platform's: see "tp job status".
import { EnvironmentClient } from 'tuneplane';
import { Policy, play, sample, seededRandom } from './policy.mjs';

const checkpoint = process.env.TUNEPLANE_CHECKPOINT_DIR;
const policy = checkpoint ? Policy.load(checkpoint) : new Policy();
const random = seededRandom(7_654_321);
const environment = await EnvironmentClient.connect();
const [tools, attempts] = await Promise.all([environment.listTools(), environment.attempts()]);

let solved = 0;
for (const index of attempts) {
  const { moves, chances } = policy.consider((await environment.reset({ index })).prompt, tools);
  // To an untrained policy all moves tie, so it picks among them at random.
  const best = moves.filter((_, at) => chances[at] === Math.max(...chances));
  solved += await play(environment, sample({ moves: best, chances: best.map(() => 1 / best.length) }, random));
}
console.log(`The ${checkpoint ? 'trained' : 'untrained'} policy solved ${solved} of ${attempts.length} attempts.`);
environment.close();
