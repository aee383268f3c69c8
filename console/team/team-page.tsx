import type { ReactNode } from 'react';
import { useAccount } from '../shell/account.ts';
import { useAddress } from '../ui/address.ts';
import { PageTitle } from '../ui/layout.tsx';
import { GpuHours } from './gpu-hours.tsx';
import { People } from './people.tsx';
import { Storage } from './storage.tsx';

const VIEWS = [
  { view: undefined, title: 'People and quotas', View: People },
  { view: 'storage', title: 'Storage', View: Storage },
  { view: 'usage', title: 'GPU-hours', View: GpuHours, isForAdmins: true },
];

export function TeamPage(): ReactNode {
  const address = useAddress();
  const { role } = useAccount();
  const views = VIEWS.filter(({ isForAdmins }) => !isForAdmins || role === 'admin');
  const { View = People } = views.find(({ view }) => view === address.text('view')) ?? {};
  return (
    <>
      <PageTitle title="Team" />
      <div className="tabs">
        {views.map((one) => (
          <button
            key={one.title}
            type="button"
            aria-pressed={one.View === View}
            onClick={() => address.change({ view: one.view, owner: undefined, offset: undefined }, { push: true })}
          >
            {one.title}
          </button>
        ))}
      </div>
      <View />
    </>
  );
}
