import swagger from '@fastify/swagger';
import Fastify from 'fastify';
import { jsonSchemaTransform, validatorCompiler, type ZodTypeProvider } from 'fastify-type-provider-zod';
import type * as z from 'zod';
import { TrainplaneError } from '../contract/errors.ts';
import { stringifyJson } from '../contract/json.ts';
import { MAX_HEADER_BYTES, MAX_REQUEST_BYTES } from '../contract/limits.ts';
import { CORE_VERSION } from '../installation/installation.ts';
import { FailedLogins } from './accounts/failed-logins.ts';
import { auditRefusal } from './accounts/refusals.ts';
import { authenticate } from './http/access.ts';
import { type Api, download } from './http/api.ts';
import { readBodies } from './http/bodies.ts';
import { userErrorOf } from './http/errors.ts';
import { refuseLogin } from './http/refuse-login.ts';
import { logOptions } from './operations/log.ts';
import type { Supervisor } from './queue/supervisor.ts';
import { accountRoutes } from './routes/accounts.ts';
import { admissionRoutes } from './routes/admission.ts';
import { browsingRoutes } from './routes/browsing.ts';
import { consoleRoutes, guardAgainstOtherSites } from './routes/console.ts';
import { evaluationRoutes } from './routes/evaluations.ts';
import { ingestRoutes } from './routes/ingest.ts';
import { judgeRoutes } from './routes/judge.ts';
import { operationRoutes } from './routes/operations.ts';
import { ownershipRoutes } from './routes/ownership.ts';
import { queueRoutes } from './routes/queue.ts';
import { registryRoutes } from './routes/registry.ts';
import { runnerRoutes } from './routes/runner.ts';
import { runRoutes } from './routes/runs.ts';
import { shareRoutes } from './routes/shares.ts';
import { storageRoutes } from './routes/storage.ts';
import { tokenRoutes } from './routes/tokens.ts';
import { webhookRoutes } from './routes/webhooks.ts';
import type { Services } from './services/services.ts';

export async function buildApp(services: Services, supervisor: Supervisor): Promise<Api> {
  const api = Fastify({
    ...logOptions(await services.settings.current()),
    bodyLimit: MAX_REQUEST_BYTES,
    http: { maxHeaderSize: MAX_HEADER_BYTES },
    forceCloseConnections: 'idle',
  }).withTypeProvider<ZodTypeProvider>();
  useSchemas(api);
  readBodies(api);
  answerErrors(api, services);
  await guardAgainstOtherSites(api, services);
  api.addHook('onRequest', (request) => authenticate(services.db, request));
  await api.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Trainplane', version: CORE_VERSION },
      components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
    },
    transform: jsonSchemaTransform,
  });

  operationRoutes(api, services);
  api.get('/api/openapi.json', download('public', 'This document', {}), () => api.swagger());
  accountRoutes(api, services, supervisor);
  tokenRoutes(api, services);
  webhookRoutes(api, services);
  ownershipRoutes(api, services);
  registryRoutes(api, services);
  shareRoutes(api, services);
  storageRoutes(api, services);
  admissionRoutes(api, services, supervisor);
  runRoutes(api, services, supervisor);
  queueRoutes(api, services, supervisor);
  browsingRoutes(api, services.db);
  evaluationRoutes(api, services);
  runnerRoutes(api, services, supervisor);
  ingestRoutes(api, services);
  judgeRoutes(api, services);
  await consoleRoutes(api, services);
  return api;
}

function useSchemas(api: Api): void {
  api.setValidatorCompiler(validatorCompiler);
  // Parsing a reply drops whatever its schema does not declare.
  api.setSerializerCompiler<z.ZodType>(
    ({ schema }) =>
      (reply) =>
        stringifyJson(schema.parse(reply)),
  );
}

function answerErrors(api: Api, { db, home }: Services): void {
  const failedLogins = new FailedLogins();
  api.setNotFoundHandler(({ method, url }) => {
    throw new TrainplaneError('not_found', `There is no route ${method} ${url}. /api/openapi.json lists them.`);
  });
  api.setErrorHandler(async (thrown, request, reply) => {
    const error =
      userErrorOf(thrown, request) ?? new TrainplaneError('internal', `The server failed. ${home.log} says why.`);
    if (error.code === 'internal') request.log.error({ err: thrown }, `${request.method} ${request.url}`);
    // Fastify would hang up on a body that is too long, and a sender that is still writing would never hear why.
    if (error.code === 'too_large') reply.removeHeader('connection');
    if (error.code === 'unauthenticated') return refuseLogin(failedLogins, error, request, reply);
    if (error.isRefusal && request.user) await auditRefusal(db, request.user.name, request, error);
    return reply.status(error.httpStatus).send({ error: { code: error.code, message: error.message } });
  });
}
