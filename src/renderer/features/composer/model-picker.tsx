import { Check } from 'lucide-react'
import { useState } from 'react'
import type { ModelsView } from '../../../protocol/api/setup'
import { formatModel, formatTokens } from '../../../protocol/format'
import { isSubscription, THINKING_LEVELS, type Thinking, TOUR } from '../../../protocol/models'
import { navigate } from '../../state/navigation'
import { Button } from '../../ui/button'
import { ChipButton } from '../../ui/chip'
import { Popover } from '../../ui/popover'
import { shortUsd } from '../../ui/short-forms'
import { sendsOnEnter } from './composer'
import { OptionList, useOptions } from './options'

type Model = ModelsView['models'][number]

const MAX_LISTED = 100

export function describeModel({ ref, contextWindow, price }: Model): string {
  if (ref === TOUR) return 'needs no key'
  if (isSubscription(ref)) return `${formatTokens(contextWindow)} · subscription`
  return `${formatTokens(contextWindow)} · ${price ? `${shortUsd(price.input)} / ${shortUsd(price.output)}` : 'price unknown'}`
}

interface Props {
  models: Model[]
  /** Null while there is none to use. */
  model: string | null
  thinking: Thinking | undefined
  /** Gets a reference, with a thinking suffix where one applies. */
  onChange: (model: string) => void
}

export function ModelPicker({ models, model, thinking, onChange }: Props) {
  const [open, setOpen] = useState(false)
  const [query, setQuery] = useState('')
  const words = query.toLowerCase().split(/\s+/)
  const found = models
    .filter(({ ref, name }) => words.every((word) => `${ref} ${name}`.toLowerCase().includes(word)))
    .sort((a, b) => Number(b.ref === model) - Number(a.ref === model))
  const list = useOptions(found.slice(0, MAX_LISTED), query)
  const current = models.find(({ ref }) => ref === model)
  const name = model === null ? 'Choose a model' : current && model !== TOUR ? current.name : formatModel(model)
  const label = thinking && thinking !== 'off' ? `${name} · ${thinking}` : name

  function pick(ref: string) {
    onChange(ref)
    setOpen(false)
  }
  const pickModel = ({ ref, reasoning }: Model) => pick(reasoning && thinking ? `${ref}:${thinking}` : ref)

  return (
    <Popover
      label="Model"
      side="top"
      open={open}
      onOpenChange={(next) => {
        setOpen(next)
        if (next) setQuery('')
      }}
      className="flex w-[420px] max-w-[92vw] flex-col"
      trigger={
        <ChipButton aria-label={`Model: ${label}`} tone={model === null ? 'warn' : 'neutral'}>
          <span className="max-w-48 truncate">{label}</span>
        </ChipButton>
      }
    >
      <input
        aria-label="Find a model"
        placeholder="Find a model…"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
        onKeyDown={(event) => {
          if (!sendsOnEnter(event)) return list.onArrow(event)
          event.preventDefault()
          if (list.active) pickModel(list.active)
          else if (query.trim()) pick(query.trim())
        }}
        className="h-9 shrink-0 border-b px-3 text-[13px] outline-none"
        {...list.boxProps}
      />
      {list.active ? (
        <OptionList label="Models" list={list} onPick={pickModel}>
          {(option) => (
            <>
              <Check size={13} aria-hidden className={`shrink-0 ${option.ref === model ? '' : 'invisible'}`} />
              <span className="truncate" title={option.name}>
                {formatModel(option.ref)}
              </span>
              <span className="ml-auto shrink-0 text-muted text-xs tabular-nums">{describeModel(option)}</span>
            </>
          )}
        </OptionList>
      ) : (
        <p className="p-3 text-muted text-sm">None is listed. To use it anyway, type provider/model and press Enter.</p>
      )}
      {current?.reasoning && (
        <fieldset aria-label="Thinking" className="flex flex-wrap items-center gap-1 border-t px-3 py-2">
          <span className="mr-1 text-muted text-sm">Thinking</span>
          {THINKING_LEVELS.map((level) => (
            <ChipButton
              key={level}
              aria-pressed={level === thinking}
              className="aria-pressed:bg-ink aria-pressed:text-canvas"
              onClick={() => pick(`${current.ref}:${level}`)}
            >
              {level}
            </ChipButton>
          ))}
        </fieldset>
      )}
      <div className="flex items-center justify-between border-t py-1 pr-3 pl-1 text-muted text-xs">
        <Button variant="ghost" onClick={() => navigate.toSettings('models')}>
          Add a key or a server…
        </Button>
        Prices per million tokens, in / out
      </div>
    </Popover>
  )
}
