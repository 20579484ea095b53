import { ArrowUp, Bot, File as FileIcon } from 'lucide-react'
import { createElement, type KeyboardEvent, type ReactNode, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import type { CommandPlace } from '../../../protocol/api/slash-commands'
import { messageOf } from '../../../protocol/errors'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import type { Attachment } from '../../state/drafts'
import { type Outgoing, toOutgoing, useDraft } from '../../state/drafts'
import { useIsPhone } from '../../state/layout'
import { IconButton } from '../../ui/button'
import { ErrorText } from '../../ui/page'
import { Attachments, MAX_ATTACHMENTS, readAttachment, useFileDrop } from './attachments'
import { OptionList, useOptions } from './options'
import { type CommandHandlers, mentionAt, type Named, type Suggestion, suggest } from './suggestions'

interface Props {
  /** The text box's accessible name. */
  name: string
  placeholder: string
  /** Follows the placeholder where there is room for it, and a keyboard. */
  hint?: string
  draftKey: string
  autoFocus?: boolean
  readOnly?: boolean
  /** Without a place, a slash is only text. */
  place?: CommandPlace
  handlers?: CommandHandlers
  /** These, and the files of the folder, are offered after `@`. */
  agents?: Named[]
  folder: string | null
  /** If it rejects, the draft comes back and the reason shows. */
  onSend: (message: Outgoing) => Promise<unknown>
  /** Hears the keys that neither send nor work the suggestions. */
  onOtherKey?: (event: KeyboardEvent) => void
  /** Controls along the bottom, at the left and at the right. */
  children: ReactNode
  aside?: ReactNode
}

/** Enter sends, except with Shift or while an input method is composing. */
export const sendsOnEnter = (event: KeyboardEvent) =>
  event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing

const ICONS = { agent: Bot, file: FileIcon }

export function Composer({
  name,
  draftKey,
  place,
  handlers = {},
  agents = [],
  folder,
  onSend,
  onOtherKey,
  children,
  aside,
  hint,
  ...box
}: Props) {
  const [draft, setDraft] = useDraft(draftKey)
  const [error, setError] = useState<string | null>(null)
  /** Null while the menu is dismissed. */
  const [caret, setCaret] = useState<number | null>(null)
  const isPhone = useIsPhone()
  const textarea = useRef<HTMLTextAreaElement>(null)
  const dropping = useFileDrop(textarea, attach)
  const query = caret === null ? undefined : mentionAt(draft.text, caret)
  const search = folder && query !== undefined ? { project: folder, query } : null
  const files = useQuery('projectFiles', search, () => false, { keepPrevious: true }).data ?? []
  // The files of commands are read only once a slash is typed, and anew each time.
  const project = (draft.text.startsWith('/') && folder) || undefined
  const commands =
    useQuery('slashCommands', place ? { place, project } : null, whenSetupChanges, { keepPrevious: true }).data ?? []
  const offer = { commands, handlers, agents, files }
  const list = useOptions(caret === null ? [] : suggest(draft.text, caret, offer), draft.text)

  async function submit(text: string) {
    if (box.readOnly) return
    if (!text.trim())
      return setError(draft.attachments.length > 0 ? 'Add a few words to go with what you attached.' : null)
    setError(null)
    setCaret(null)
    // Cleared at once, so that typing can go on while this is on its way.
    setDraft({ text: '' })
    let attachments: Attachment[] = []
    try {
      if (place && text.trimStart().startsWith('/')) {
        const parsed = await engine.call('parseMessage', { place, text, project: folder ?? undefined })
        if (parsed.kind === 'unknown') throw new Error(`There is no command /${parsed.name}. Type / to see them all.`)
        const handler = parsed.kind === 'command' && Object.hasOwn(handlers, parsed.name) && handlers[parsed.name]
        // A command leaves the attachments in the box.
        if (handler) return void (await handler.run(parsed.argument))
      }
      attachments = draft.attachments
      setDraft({ attachments: [] })
      await onSend(toOutgoing({ text, attachments }))
    } catch (failure) {
      setDraft((now) => ({
        text: now.text ? `${text}\n${now.text}` : text,
        attachments: [...attachments, ...now.attachments],
      }))
      setError(messageOf(failure))
    }
  }

  function accept(suggestion: Suggestion, send = true) {
    if (send && suggestion.complete) return void submit(suggestion.text)
    flushSync(() => setDraft({ text: suggestion.text }))
    textarea.current?.setSelectionRange(suggestion.caret, suggestion.caret)
    setCaret(suggestion.caret)
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return
    const { active } = list
    if (active && event.key === 'Escape') setCaret(null)
    else if (active && event.key === 'Tab' && !event.shiftKey) accept(active, false)
    else if (active && sendsOnEnter(event)) accept(active)
    else if (sendsOnEnter(event)) void submit(draft.text)
    else return active ? list.onArrow(event) : onOtherKey?.(event)
    event.preventDefault()
  }

  async function attach(given: File[]) {
    if (given.length + draft.attachments.length > MAX_ATTACHMENTS)
      return setError(`A message can have at most ${MAX_ATTACHMENTS} attachments. Name a folder by its path instead.`)
    const outcomes = await Promise.allSettled(given.map(readAttachment))
    const read = outcomes.flatMap((outcome) => ('value' in outcome ? outcome.value : []))
    setDraft(({ attachments }) => ({ attachments: [...attachments, ...read] }))
    setError(outcomes.flatMap((outcome) => ('reason' in outcome ? messageOf(outcome.reason) : [])).join('\n'))
    textarea.current?.focus()
  }

  return (
    <div
      className={`@container card relative w-full text-left has-[textarea:focus]:border-line-strong ${dropping ? 'outline-dashed outline-2 outline-busy' : ''}`}
    >
      {list.active && (
        <div className="popup absolute inset-x-0 bottom-full mb-1.5">
          <OptionList label="Suggestions" list={list} onPick={accept}>
            {({ kind, name, hint, description }) => (
              <>
                {kind && createElement(ICONS[kind], { size: 13, className: 'shrink-0 text-muted' })}
                <span className="min-w-24 max-w-[70%] shrink-0 truncate font-medium">{name}</span>
                <span className="truncate text-muted text-sm">{description}</span>
                {hint && <span className="@max-md:hidden ml-auto shrink-0 font-mono text-muted text-xs">{hint}</span>}
              </>
            )}
          </OptionList>
        </div>
      )}
      <Attachments all={draft.attachments} onChange={(attachments) => setDraft({ attachments })} />
      <textarea
        ref={textarea}
        aria-label={name}
        data-draft={draftKey}
        rows={1}
        value={draft.text}
        onChange={({ target }) => {
          setDraft({ text: target.value })
          setCaret(target.selectionStart)
        }}
        onSelect={({ currentTarget }) => setCaret((now) => (now === null ? null : currentTarget.selectionStart))}
        onBlur={() => setCaret(null)}
        onKeyDown={onKeyDown}
        onPaste={(event) => {
          if (event.clipboardData.files.length === 0) return
          event.preventDefault()
          void attach([...event.clipboardData.files])
        }}
        className="field-sizing-content block max-h-[35vh] w-full resize-none px-3 pt-2.5 pb-1.5 outline-none placeholder:truncate"
        {...list.boxProps}
        {...box}
        placeholder={hint && !isPhone ? `${box.placeholder}, ${hint}` : box.placeholder}
      />
      <div className="px-3 pb-1 empty:hidden">
        <ErrorText>{error}</ErrorText>
      </div>
      <div className="flex items-end gap-2 pr-2 pb-2 pl-3">
        <div className="flex min-h-6 min-w-0 flex-1 flex-wrap items-center gap-x-2 gap-y-1">{children}</div>
        {aside}
        <IconButton
          icon={ArrowUp}
          label="Send"
          disabled={!draft.text.trim()}
          className="enabled:bg-ink! enabled:text-canvas!"
          onClick={() => submit(draft.text)}
        />
      </div>
    </div>
  )
}
