import { COMMANDS } from '../../protocol/desktop'
import { COMMAND_NAMES, MODIFIER, shortcutOf } from '../state/actions'
import { closeOverlay } from '../state/layout'
import { Dialog } from '../ui/dialog'

const GROUPS: Record<string, [does: string, keys: string][]> = {
  Anywhere: COMMAND_NAMES.filter(shortcutOf).map((name) => [COMMANDS[name].title, shortcutOf(name)]),
  'In a conversation': [
    ['Send', 'Enter'],
    ['New line', 'Shift Enter'],
    ["Interrupt the agent's turn", 'Esc'],
    ['Commands', '/'],
  ],
  'In Needs you': [
    ['Move between requests', '↑ ↓'],
    ['Go into a request', 'Enter'],
  ],
  Zoom: [
    ['In', `${MODIFIER} =`],
    ['Out', `${MODIFIER} -`],
    ['Actual size', `${MODIFIER} 0`],
  ],
}

export function ShortcutSheet() {
  return (
    <Dialog title="Keyboard shortcuts" onClose={closeOverlay} className="w-[680px]">
      <div className="columns-2 gap-10">
        {Object.entries(GROUPS).map(([title, shortcuts]) => (
          <section key={title} className="break-inside-avoid pb-3">
            <h3 className="pb-1 font-semibold text-muted text-xs">{title}</h3>
            <dl>
              {shortcuts.map(([does, keys]) => (
                <div key={does} className="flex h-7 items-center justify-between gap-3 text-[13px]">
                  <dt>{does}</dt>
                  <dd className="flex gap-1">
                    {keys.split(' ').map((key) => (
                      <kbd key={key} className="min-w-5 rounded border px-1.5 text-center font-sans text-muted text-sm">
                        {key}
                      </kbd>
                    ))}
                  </dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </Dialog>
  )
}
