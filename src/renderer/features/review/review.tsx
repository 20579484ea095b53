import { useEscapeToClose } from '../../ui/escape'
import { CompareChildren } from '../attempts/compare'
import { PullRequestBar } from '../ship/pull-request-bar'
import { ShipButtons } from '../ship/ship-buttons'
import 'react-diff-view/style/index.css'
import './review.css'
import { FileDiff, ListTree, X } from 'lucide-react'
import { type ReactNode, useCallback, useMemo, useState } from 'react'
import type { ReviewSubject } from '../../../protocol/api/review'
import type { RunKey } from '../../../protocol/ids'
import { plural, showInvisible } from '../../../protocol/text'
import { useIsPhone, useLayout } from '../../state/layout'
import { navigate } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { Button, IconButton } from '../../ui/button'
import { Select } from '../../ui/inputs'
import { EmptyState, ErrorText, Warnings } from '../../ui/page'
import { useChangeSummary } from '../changes/use-changes'
import { DiffList } from './diff-list'
import { Size } from './file-tree'
import { SendComments } from './send-comments'
import { ActionsContext, useReview } from './use-review'

function close(): void {
  navigate.toggleReview()
  requestAnimationFrame(() => document.querySelector<HTMLElement>('[data-opens-review]')?.focus())
}

/** The net diff of a conversation, of its latest message, or of one of its runs. */
export function Review({ conversation }: { conversation: RunKey }) {
  const closeOnEscape = useEscapeToClose(close)
  const [choice, setChoice] = useState('all')
  const counts = useChangeSummary(conversation)?.runs
  const writers = useTree(({ runs }) => [...runs.values()].filter(({ key }) => counts?.[key] || key === choice))
  const subject = useMemo(
    (): ReviewSubject =>
      choice === 'all' || choice === 'message'
        ? { run: conversation, scope: choice }
        : { run: choice as RunKey, scope: 'run' },
    [choice, conversation],
  )
  const picker = (
    <Select
      aria-label="Changes to show"
      className="@max-sm:w-34 w-36"
      value={choice}
      onChange={({ target }) => setChoice(target.value)}
    >
      <option value="all">All changes</option>
      <option value="message">Latest message</option>
      {writers.map(({ key, parent, label }) => (
        <option key={key} value={key}>
          By {parent ? label : 'this conversation'}
        </option>
      ))}
    </Select>
  )
  return (
    <section
      aria-label="Review"
      data-review
      className="@container flex h-full min-h-0 min-w-0 flex-1 flex-col"
      onKeyDown={closeOnEscape}
    >
      <Pane conversation={conversation} subject={subject} picker={picker} />
    </section>
  )
}

function Pane({ conversation, subject, picker }: { conversation: RunKey; subject: ReviewSubject; picker: ReactNode }) {
  const review = useReview(conversation, subject)
  const { files, rows, isLoaded, problems, error, retry, lastRevert } = review
  const isPhone = useIsPhone()
  const split = useLayout((now) => now.splitDiffs) && !isPhone
  const [showsTree, setShowsTree] = useState(false)
  const hideTree = useCallback(() => setShowsTree(false), [])
  const total = (side: 'added' | 'removed') => files.reduce((sum, { diff }) => sum + (diff?.[side] ?? 0), 0)

  return (
    <ActionsContext value={review.actions}>
      <header className="flex min-h-[46px] shrink-0 items-start gap-2 border-b py-2 pr-3 pl-4">
        <div className="flex min-w-0 flex-1 flex-wrap items-center gap-2 @max-sm:gap-x-1.5">
          <h2 className="font-semibold">Review</h2>
          {picker}
          <p className="@max-md:hidden flex gap-1.5 text-muted text-sm">
            {isLoaded && plural(files.length, 'file')}
            {files.every(({ diff }) => diff) && <Size added={total('added')} removed={total('removed')} />}
          </p>
          <span className="-ml-2 flex-1" />
          <IconButton
            icon={ListTree}
            label="List the files"
            aria-pressed={showsTree}
            className="@2xl:hidden aria-pressed:bg-selected"
            onClick={() => setShowsTree(!showsTree)}
          />
          {!isPhone && (
            <Button onClick={() => useLayout.setState({ splitDiffs: !split })}>{split ? 'Unified' : 'Split'}</Button>
          )}
          <CompareChildren parent={conversation} />
          <ShipButtons run={conversation} />
        </div>
        <IconButton icon={X} label="Close review" className="mt-0.5" onClick={close} />
      </header>
      <PullRequestBar run={conversation} />
      <div className="flex flex-col items-start gap-2 px-3 pt-2 empty:hidden">
        <Warnings items={problems} />
        <ErrorText>{error}</ErrorText>
        {retry && <Button onClick={retry}>Try again</Button>}
      </div>
      {rows.length > 0 ? (
        <DiffList
          key={`${subject.scope} ${subject.run}`}
          review={review}
          split={split}
          showsTree={showsTree}
          onChosen={hideTree}
        />
      ) : (
        <div className="flex flex-1">
          {isLoaded && (
            <EmptyState icon={FileDiff} title="No files have changed">
              What the agent, its subagents and their commands change shows here.
            </EmptyState>
          )}
        </div>
      )}
      {lastRevert && (
        <div className="flex shrink-0 items-center gap-2 border-t bg-sidebar px-4 py-1.5 text-sm">
          <p role="status" className="wrap-anywhere flex-1">
            Reverted {showInvisible(lastRevert.what)}. The agent will be told.
          </p>
          <Button onClick={review.undoRevert}>Undo revert</Button>
        </div>
      )}
      <footer hidden={rows.length === 0} className="flex min-h-12 shrink-0 items-center gap-3 border-t px-4 py-2">
        <p className="@max-lg:hidden pointer-coarse:hidden min-w-0 flex-1 truncate text-muted text-sm">
          J and K move between files · ↑ and ↓ between lines · C comments · V marks as viewed
        </p>
        <p className="@lg:hidden pointer-coarse:hidden text-muted text-sm nth-last-3:hidden">
          Point at a line to comment.
        </p>
        <p className="pointer-coarse:block hidden text-muted text-sm">Tap a line to comment.</p>
        <SendComments conversation={conversation} />
      </footer>
    </ActionsContext>
  )
}
