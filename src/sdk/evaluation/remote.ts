// An evaluation on a remote environment. No server sees its episodes, so the job itself adds up the rewards.
import { messageOf } from '../../contract/errors.ts';
import type { RemoteSettings } from '../../contract/openenv-play.ts';
import { EnvironmentClient, EnvironmentError } from '../environment-client.ts';
import { fault } from '../remote/signals.ts';
import { ownTaskCount } from '../remote/survey.ts';
import * as report from '../report.ts';
import type { ChatModel } from './chat-model.ts';
import { type PlayRules, play } from './play.ts';
import { type StockPlayer, stockPlayer } from './stock-player.ts';

const FAULTS_LOGGED = 5;

export interface RemoteEvaluation {
  attempts: number[];
  play(index: number, model: ChatModel, rules: PlayRules): Promise<void>;
  /** Prints and reports the mean, and says whether there is one. */
  conclude(): Promise<boolean>;
}

export async function remoteEvaluation(url: string, settings: RemoteSettings): Promise<RemoteEvaluation> {
  const count = await ownTaskCount(url, settings);
  const player = count === undefined ? await stockPlayer(url, settings) : ownPlayer(url, count);
  const attempts = Array.from({ length: player.taskCount * (settings.samples ?? 1) }, (_, at) => at % player.taskCount);
  const rewards: number[] = [];
  let faulted = 0;
  return {
    attempts,
    async play(index, model, rules) {
      try {
        rewards.push(await player.play(index, model, rules));
      } catch (error) {
        if (!(error instanceof EnvironmentError)) throw error;
        if (++faulted <= FAULTS_LOGGED)
          console.log(`\nremote: An episode faulted, and has no reward. ${error.message}`);
      }
    },
    async conclude() {
      const scored = rewards.length;
      // A policy can cause a fault where it is losing, so the attempts that are left are no fair sample.
      const hasMean = scored > 0 && scored === attempts.length;
      const reward = rewards.reduce((sum, one) => sum + one, 0) / scored;
      report.log({ ...(hasMean && { reward }), scored, faulted }, 0, 'eval');
      await report.finish();
      console.log(
        hasMean
          ? `eval: the service's own rewards average ${reward.toFixed(4)} over ${scored} attempts`
          : `error: there is no mean reward. Of ${attempts.length} attempts, ${scored} were scored and ${faulted} faulted. The log has their causes.`,
      );
      return hasMean;
    },
  };
}

function ownPlayer(url: string, taskCount: number): StockPlayer {
  return {
    taskCount,
    async play(index, model, rules) {
      const environment = await EnvironmentClient.connect(url).catch((error) => {
        throw fault('The service cannot be reached.', messageOf(error));
      });
      return play(environment, index, model, rules).finally(() => environment.close());
    },
  };
}
