import type { FastifySchemaCompiler } from 'fastify';
import type * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { parseJson } from '../../contract/json.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import { MAX_REQUEST_BYTES, MAX_REQUEST_VALUES } from '../../contract/limits.ts';
import type { Api } from './api.ts';

/** A problem takes a hundred times the memory of its value. So a body has few values, or is read up to its first problem. */
export function readBodies(api: Api): void {
  const takesLargeBodies = ({ bodyLimit = 0 }: { bodyLimit?: number }) => bodyLimit > MAX_REQUEST_BYTES;
  api.addHook('onRoute', (route) => {
    if (takesLargeBodies(route)) route.validatorCompiler ??= upToFirstProblem;
  });
  api.addContentTypeParser('application/gzip', (_request, _stream, done) => done(null));
  api.addContentTypeParser<string>('application/json', { parseAs: 'string' }, ({ routeOptions }, text, done) => {
    const problem = shapeProblem(text, takesLargeBodies(routeOptions) ? undefined : MAX_REQUEST_VALUES);
    if (problem) return done(new TrainplaneError('too_large', `The request ${problem}`));
    try {
      done(null, text ? parseJson(text) : undefined);
    } catch {
      done(new TrainplaneError('invalid_input', 'The body is not valid JSON.'));
    }
  });
}

const upToFirstProblem: FastifySchemaCompiler<unknown> =
  ({ schema }) =>
  (data) => {
    const result = (schema as z.ZodType).safeParse(data, { abortEarly: true } as z.core.ParseContext<z.core.$ZodIssue>);
    if (result.success) return { value: result.data };
    const { path = [], message } = result.error.issues[0] ?? {};
    return { error: new TrainplaneError('invalid_input', `${path.join('.') || 'request'}: ${message}`) };
  };
