import type { Finding } from '../../contract/api/operations.ts';
import type { Settings } from '../settings/schema.ts';
import { discover, requireProvider } from './provider.ts';

/** For `tp doctor`. It throws what a person who tried to sign in would be told. */
export async function checkSignIn(settings: Settings): Promise<Omit<Finding, 'name'>> {
  const oidc = requireProvider(settings);
  await discover(oidc);
  const answers = `${oidc.issuer} answers. Only a sign-in tries the client's secret`;
  if (oidc.default_role === 'none' || oidc.email_domains) return { status: 'ok', message: answers };
  const everyone = `Everyone whom it signs in becomes a user. If that is more than your team, set oidc.email_domains, or oidc.default_role to none`;
  return { status: 'ok', message: `${answers}.\n${everyone}` };
}
