import type { FastifyError } from 'fastify';
import { hasZodFastifySchemaValidationErrors } from 'fastify-type-provider-zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { isDiskFull } from '../../files/full-disk.ts';

/** The error as a user is told it. Undefined for a bug, whose message is for the server's log alone. */
export function userErrorOf(error: unknown): TrainplaneError | undefined {
  if (error instanceof TrainplaneError) return error;
  if (hasZodFastifySchemaValidationErrors(error)) {
    const problems = error.validation.map(({ instancePath, message, params }) => {
      const [ofKey] = (params.issues ?? []) as { message: string }[];
      return `${instancePath.slice(1).replaceAll('/', '.') || 'request'}: ${ofKey?.message ?? message}`;
    });
    return new TrainplaneError('invalid_input', problems.join('\n'));
  }
  const { statusCode = 500, message } = error as FastifyError;
  if (isDiskFull(error))
    return new TrainplaneError('internal', "The server's disk is full. Free some space, and try again.");
  if (statusCode >= 500) return undefined;
  return new TrainplaneError(statusCode === 413 ? 'too_large' : 'invalid_input', `${message}.`);
}
