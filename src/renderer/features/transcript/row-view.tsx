import { memo, type ReactNode } from 'react'
import { formatModel } from '../../../protocol/format'
import { type AssistantMessage, type EpochMessage, textOf } from '../../../protocol/messages'
import { oneLine } from '../../../protocol/text'
import type { History } from '../../state/history'
import type { FoldId } from '../../ui/fold'
import { Fold } from '../../ui/fold'
import { PlainText } from '../../ui/markdown/clipped'
import { CopyButton } from '../../ui/markdown/copy-button'
import { Markdown } from '../../ui/markdown/markdown'
import { Divider } from '../../ui/page'
import { type Exchange, ReplyCost } from '../calls/call-details'
import { CallRow } from '../calls/call-row'
import { ChildrenCard } from '../children/children-card'
import { ForkFromHere } from '../forks/fork-actions'
import { BranchLine, OriginLine } from '../forks/fork-lines'
import type { Row } from './rows'
import { UserRow } from './user-row'

export const RowView = memo(({ history, ...row }: Row & { history: History }): ReactNode => {
  switch (row.kind) {
    case 'user':
      return <UserRow run={history.run} writer={row.run} id={row.id} message={row.message} />
    case 'epoch':
      return <Divider>{describeEpoch(row.message)}</Divider>
    case 'thinking':
      return <Thinking id={`${history.run}:${row.id}:thinking`} title="Thought" text={row.text} />
    case 'text':
      return <ReplyText text={row.text} />
    case 'call':
      return (
        <>
          {row.call.name === 'workflow' ? (
            <ChildrenCard run={row.run} exchanges={[row]} history={history} />
          ) : (
            <CallRow {...row} history={history} />
          )}
          <HookRows run={history.run} exchanges={[row]} />
        </>
      )
    case 'children':
      return (
        <>
          <ChildrenCard run={row.run} exchanges={row.exchanges} history={history} />
          <HookRows run={history.run} exchanges={row.exchanges} />
        </>
      )
    case 'end':
      return (
        <div className="group -mt-1 flex h-6 items-center gap-1 text-muted text-xs">
          {STOPS[row.message.stop] && <span className="mr-1 shrink-0 text-warn">{STOPS[row.message.stop]}</span>}
          <ReplyCost reply={row.message} />
          <span className="flex opacity-0 focus-within:opacity-100 group-hover:opacity-100">
            <CopyButton text={textOf(row.message)} />
            <ForkFromHere run={history.run} at={row.id} />
          </span>
        </div>
      )
    case 'origin':
      return <OriginLine run={history.run} />
    case 'branch':
      return <BranchLine source={history.run} fork={row.fork} />
  }
})

function HookRows({ run, exchanges }: { run: History['run']; exchanges: Exchange[] }) {
  return exchanges.flatMap(({ call, result }) =>
    (result?.details?.hooks ?? []).map((text, index) => (
      <Thinking key={`${call.id}:${index}`} id={`${run}:${call.id}:hook-${index}`} title="Hook" text={text} />
    )),
  )
}

const STOPS: Partial<Record<AssistantMessage['stop'], string>> = {
  length: 'Cut off at the output limit',
  refusal: 'The model refused',
  interrupted: 'Interrupted',
}

function describeEpoch({ reason, agent, model, thinking }: EpochMessage): string {
  if (reason === 'compaction') return 'Compacted: from here the model sees a summary of what came before'
  if (reason === 'recovery') return 'Earlier thinking was dropped, as the provider required'
  return `Now ${agent} on ${formatModel(model)}${thinking === 'off' ? '' : ` · ${thinking}`}`
}

export function ReplyText({ text, streaming }: { text: string; streaming?: boolean }) {
  return (
    <div className="py-1.5">
      <Markdown text={text} streaming={streaming} />
    </div>
  )
}

export function Thinking({ id, title, text }: { id: FoldId; title: string; text: string }) {
  return (
    <div className="text-muted">
      <Fold id={id} title={<span className="font-medium">{title}</span>} preview={oneLine(text, 160)}>
        <PlainText text={text} className="text-[13px]" />
      </Fold>
    </div>
  )
}
