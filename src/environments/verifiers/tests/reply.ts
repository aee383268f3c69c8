// builtin:tests with no workspace. The sandbox runs python/tuneplane/_code_tests, which does the judging.
import { randomUUID } from 'node:crypto';
import { withoutReasoning } from '../../../answers/reasoning.ts';
import { askService, ServiceFailure } from '../../../client/ask-service.ts';
import { parseJson } from '../../../contract/json.ts';
import { type Binding, sandboxUnavailable } from '../../../contract/sandbox.ts';
import type { Task } from '../../../contract/task.ts';
import { EpisodeFault } from '../../fault.ts';
import type { Score } from '../../score.ts';
import type { Site } from '../../site.ts';
import type { Verifier } from '../kind.ts';
import { asServiceFault } from '../service/reply.ts';
import { tailOf } from './output.ts';
import { packageFiles } from './package-files.ts';
import { codeTestsOf, NO_TESTS } from './task.ts';

const PACKAGE = '_code_tests';
const PROGRAM = `from ${PACKAGE}.main import main\nmain()\n`;
/** The sandbox refuses a request that is too large, and a reply must not be able to cause that fault. */
const LONGEST_REPLY = 1_000_000;
const LONGEST_RUN_S = 3600;

interface Run {
  status: string;
  return_code: number | null;
  stdout: string | null;
  stderr: string | null;
}

interface Report {
  event: 'started' | 'passed' | 'failed' | 'broken';
  message: string;
  output: string;
}

export async function replyVerifier({ sandbox, serving }: Site): Promise<Verifier> {
  if (!sandbox) throw sandboxUnavailable(serving.name);
  const files = await packageFiles(PACKAGE, 'base64');
  const timeoutS = Math.min(serving.timeouts.verify, LONGEST_RUN_S);
  return async (task, { text }, deadline) => {
    const tests = codeTestsOf(parseJson(task.json) as Task);
    if (!tests) throw new EpisodeFault('verifier', NO_TESTS);
    const nonce = randomUUID();
    // The tests go on stdin, because the reply's code could read a file.
    const stdin = JSON.stringify({ ...tests, nonce, reply: (withoutReasoning(text) ?? '').slice(-LONGEST_REPLY) });
    const request = { language: 'python', code: PROGRAM, files, stdin, run_timeout: timeoutS };
    return scoreOf(await runIn(sandbox, request, deadline), nonce, timeoutS);
  };
}

function scoreOf({ status, return_code: exitCode, stdout, stderr }: Run, nonce: string, timeoutS: number): Score {
  const reports = (stdout ?? '')
    .split('\n')
    .filter((line) => line.startsWith(nonce))
    .map((line) => JSON.parse(line.slice(nonce.length)) as Report);
  const [first, last] = [reports[0], reports.at(-1)];
  const output = tailOf((last?.output ?? '') + (stderr ?? ''));
  if (last?.event === 'passed' && exitCode === 0) return { reward: 1, details: output ? { output } : undefined };
  const ending =
    status === 'TimeLimitExceeded'
      ? `The tests did not finish within ${timeoutS} s.`
      : `The tests' process ended with the status ${exitCode}.`;
  const failure = last?.message || ending;
  if (first?.event === 'started' && last?.event !== 'broken') return { reward: 0, details: { failure, output } };
  throw new EpisodeFault('verifier', "the task's tests cannot be run", `${output}\n${failure}`.trim());
}

/** The run always gets its whole timeout. If the client's deadline comes first, that is a fault and never a 0. */
function runIn({ endpoint, token }: Binding, request: object, deadline: number): Promise<Run> {
  return askService({
    url: `${endpoint}/run_code`,
    token,
    headers: { 'x-queue-timeout': String(Math.ceil((deadline - Date.now()) / 1000)) },
    body: () => JSON.stringify(request),
    read(reply) {
      const { status, message, run_result: run } = Object(reply);
      if (run && ['Success', 'Failed'].includes(status)) return run as Run;
      throw new ServiceFailure('it could not run the tests', String(message));
    },
    attempts: 1,
    timeoutMs: Number.POSITIVE_INFINITY,
    deadline,
  }).catch((error) => Promise.reject(asServiceFault('sandbox', error)));
}
