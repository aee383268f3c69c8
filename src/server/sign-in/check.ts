import type { Finding } from '../../contract/api/operations.ts';
import type { Settings } from '../settings/schema.ts';
import { discover, requireProvider } from './provider.ts';

/** For `tp doctor`. It throws what a person who tried to sign in would be told. */
export async function checkSignIn(settings: Settings): Promise<Omit<Finding, 'name'>> {
  const oidc = requireProvider(settings);
  await discover(oidc);
  return { status: 'ok', message: `${oidc.issuer} answers. Only a sign-in tries the client's secret` };
}
