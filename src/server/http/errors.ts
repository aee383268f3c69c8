import type { FastifyError, FastifyRequest } from 'fastify';
import { hasZodFastifySchemaValidationErrors } from 'fastify-type-provider-zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { isDiskFull } from '../../files/full-disk.ts';
import { formatBytes } from '../../text/sizes.ts';

const PROBLEMS_SHOWN = 50;

/** The error as a user is told it. Undefined for a bug, whose message is for the server's log alone. */
export function userErrorOf(error: unknown, { routeOptions }: FastifyRequest): TrainplaneError | undefined {
  if (error instanceof TrainplaneError) return error;
  if (hasZodFastifySchemaValidationErrors(error)) {
    const problems = error.validation.slice(0, PROBLEMS_SHOWN).map(({ instancePath, message, params }) => {
      const [ofKey] = (params.issues ?? []) as { message: string }[];
      return `${instancePath.slice(1).replaceAll('/', '.') || 'request'}: ${ofKey?.message ?? message}`;
    });
    return new TrainplaneError('invalid_input', problems.join('\n'));
  }
  const { statusCode = 500, message } = error as FastifyError;
  if (isDiskFull(error))
    return new TrainplaneError('internal', "The server's disk is full. Free some space, and try again.");
  if (statusCode >= 500) return undefined;
  if (statusCode !== 413) return new TrainplaneError('invalid_input', `${message}.`);
  return new TrainplaneError(
    'too_large',
    `The request is over the limit of ${formatBytes(routeOptions.bodyLimit)}. Send less, or push large data as a dataset.`,
  );
}
