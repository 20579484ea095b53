import { Compass, KeyRound, type LucideIcon, Server } from 'lucide-react'
import { type ReactNode, useId, useState } from 'react'
import type { ModelsView } from '../../../protocol/api/setup'
import { AccountRows } from '../../features/setup/account-rows'
import { KeyDialog } from '../../features/setup/key-dialog'
import { LocalServerRow } from '../../features/setup/local-server-row'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { Dialog } from '../../ui/dialog'

interface OfferProps {
  icon: LucideIcon
  title: string
  tag?: ReactNode
  onClick: () => void
  children: string
}

function Offer({ icon: Icon, title, tag, onClick, children }: OfferProps) {
  const about = useId()
  return (
    <button
      type="button"
      aria-label={title}
      aria-describedby={about}
      onClick={onClick}
      className="card flex flex-col gap-1 p-3.5 text-left hover:border-line-strong hover:bg-hover"
    >
      <span className="mb-1.5 flex h-[18px] w-full items-center justify-between">
        <Icon size={16} aria-hidden className="text-accent" />
        {tag}
      </span>
      <span className="font-medium">{title}</span>
      <span id={about} className="text-muted text-sm">
        {children}
      </span>
    </button>
  )
}

/** The ways to begin when no model can be used yet. */
export function FirstRun({ models, onTour }: { models: ModelsView; onTour: () => void }) {
  const [dialog, setDialog] = useState<'key' | 'local' | 'account' | null>(null)
  const close = () => setDialog(null)
  return (
    <section aria-label="Get started">
      <h2 className="mb-2 font-semibold text-muted text-xs">No model is set up yet</h2>
      <div className="grid grid-cols-3 gap-2.5">
        <Offer icon={Compass} title="Take the tour" tag={<Chip>scripted</Chip>} onClick={onTour}>
          A scripted model sends real subagents through your folder. It needs no key and changes nothing.
        </Offer>
        <Offer icon={KeyRound} title="Enter a key" onClick={() => setDialog('key')}>
          For Anthropic, OpenAI, Google, OpenRouter or another provider.
        </Offer>
        <Offer icon={Server} title="Use a local server" onClick={() => setDialog('local')}>
          Ollama, LM Studio or llama.cpp, running on this machine.
        </Offer>
      </div>
      <Button className="mt-2.5" onClick={() => setDialog('account')}>
        Sign in with ChatGPT or another account…
      </Button>
      {dialog === 'account' && (
        <Dialog title="Use an account" onClose={close} className="w-[600px]">
          <div className="card divide-y">
            <AccountRows providers={models.providers} configured={[]} />
          </div>
        </Dialog>
      )}
      {dialog === 'key' && <KeyDialog providers={models.providers} onClose={close} />}
      {dialog === 'local' && (
        <Dialog
          title="Use a local server"
          description="Start the server with a model loaded, then connect to it."
          onClose={close}
          className="w-[600px]"
        >
          <div className="card divide-y">
            {models.localServers.map((server) => (
              <LocalServerRow key={server.id} server={server} />
            ))}
          </div>
        </Dialog>
      )}
    </section>
  )
}
