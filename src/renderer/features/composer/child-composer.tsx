import { type KeyboardEvent, useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { isLive } from '../../../protocol/runs'
import { ChipButton } from '../../ui/chip'
import { Composer } from './composer'
import { useSend } from './use-send'

const DELIVERIES = [
  ['steer', 'Steer now'],
  ['followUp', 'When it finishes'],
] as const

/** A `modal` one has the keyboard to itself: it takes the focus, and Tab switches the delivery. */
export function ChildComposer({ run, modal, onSent }: { run: RunView; modal?: boolean; onSent?: () => void }) {
  const [delivery, setDelivery] = useState<'steer' | 'followUp'>('steer')
  const { send, answering } = useSend(run.key)
  function switchOnTab(event: KeyboardEvent) {
    if (event.key !== 'Tab') return
    event.preventDefault()
    setDelivery(delivery === 'steer' ? 'followUp' : 'steer')
  }
  return (
    <Composer
      name={`Write to ${run.label}`}
      placeholder={answering ? 'Answer its question' : `Message ${run.label}`}
      draftKey={run.key}
      folder={run.cwd}
      autoFocus={modal}
      onOtherKey={modal ? switchOnTab : undefined}
      onSend={(draft) => send({ ...draft, delivery }).then(onSent)}
    >
      {isLive(run) ? (
        DELIVERIES.map(([value, label]) => (
          <ChipButton
            key={value}
            aria-pressed={value === delivery}
            className={value === delivery ? 'text-ink!' : 'bg-transparent!'}
            onClick={() => setDelivery(value)}
          >
            {label}
          </ChipButton>
        ))
      ) : (
        <span className="text-muted text-sm">It picks up again with its history</span>
      )}
    </Composer>
  )
}
