import type { RemoteSettings } from '../../contract/openenv-play.ts';
import { controlsOf } from '../remote/controls.ts';
import { Game, promptOf } from '../remote/game.ts';
import { Sessions } from '../remote/session.ts';
import { doubtAbout, schemasOf, tasksOf } from '../remote/survey.ts';
import { describeView } from '../remote/view.ts';
import type { ChatModel } from './chat-model.ts';
import { type PlayRules, unlessOutOfRoom } from './play.ts';

export interface StockPlayer {
  taskCount: number;
  /** Plays one attempt to its end, and gives its reward. */
  play(index: number, model: ChatModel, rules: PlayRules): Promise<number>;
}

export async function stockPlayer(url: string, settings: RemoteSettings): Promise<StockPlayer> {
  const { fields, max_steps = Infinity, step_timeout_s = 60 } = settings;
  const schemas = await schemasOf(url);
  const tasks = await tasksOf(url, settings);
  const sessions = new Sessions(url, step_timeout_s * 1000);
  const controls = await sessions.within(tasks.resetOf(0), async (session, { observation }) => {
    const known = ['metadata', ...Object.keys({ ...observation, ...schemas.observation?.properties })];
    const unknown = fields?.find((path) => !known.includes(path.replace(/\..*/, '')));
    if (unknown) throw new Error(`Its observations have no field "${unknown}". Correct "fields" in the manifest.`);
    console.log(`remote: ${describeView(observation, fields)}`);
    return controlsOf(schemas.action, session);
  });
  const doubt = await doubtAbout(tasks, (reset) =>
    sessions.within(reset, async (_, opening) => JSON.stringify(promptOf(settings, opening))).catch(() => undefined),
  );
  if (doubt) console.log(`remote: ${doubt}`);
  return {
    taskCount: tasks.count,
    play: (index, model, rules) =>
      sessions.within(tasks.resetOf(index), async (session, opening) => {
        const messages = promptOf(settings, opening);
        const game = new Game(settings, controls, session);
        let steps = 0;
        const goesOn = () => !game.isOver && steps < max_steps;
        for (let turns = 0; turns < rules.max_turns && goesOn(); turns++) {
          const turn = (await unlessOutOfRoom(model(messages, controls.tools), rules, () => turns > 0))?.message;
          if (!turn) break;
          messages.push(turn);
          if (!turn.tool_calls) {
            steps += 1;
            messages.push({ role: 'user', content: await game.say(turn.content) });
          }
          for (const { id, function: call } of turn.tool_calls ?? []) {
            if (!goesOn()) break;
            steps += 1;
            messages.push({ role: 'tool', tool_call_id: id, content: await game.call(call.name, call.arguments) });
          }
        }
        return game.reward();
      }),
  };
}
