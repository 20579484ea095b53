import { accessSubject, describeGrant } from '../../../protocol/format'
import type { Grant } from '../../../protocol/permissions'
import type { Answer, Approval } from '../../../protocol/requests'
import { plural, showInvisible } from '../../../protocol/text'
import { useIsOwner } from '../../client/engine'
import { Button } from '../../ui/button'
import { Decision } from '../../ui/decision'
import { DiffCard } from '../../ui/diff'
import { FileCard } from '../../ui/file-card'
import { shortPath } from '../../ui/short-forms'
import { ToolName } from '../calls/call-row'

export function ApprovalBody({ approval, onAnswer }: { approval: Approval; onAnswer: (answer: Answer) => void }) {
  const isOwner = useIsOwner()
  const { access, apply, cwd, diff, why, grants } = approval
  // The reason opens with the command that asks, which says nothing new where that is the whole line.
  const whole = `\`${accessSubject(access)}\``
  const reason = why.startsWith(whole) ? `This${why.slice(whole.length)}` : why
  const subject = (
    <>
      {access.kind !== 'command' && (
        <span className="mr-2">
          <ToolName name={access.tool} />{' '}
        </span>
      )}
      <span className="whitespace-pre-wrap font-mono">
        {showInvisible('path' in access ? shortPath(access.path, cwd) : accessSubject(access))}
      </span>
    </>
  )

  return (
    <>
      {/* Never clipped or scrolled by itself: the end of a command must not hide above the buttons. */}
      {apply ? (
        <>
          <p className="wrap-anywhere font-medium">
            Apply the work of {apply.id} [{showInvisible(apply.label)}]: {plural(apply.files.length, 'file')}
          </p>
          {apply.files.map((file) => (
            <FileCard key={file.path} file={file} />
          ))}
        </>
      ) : diff ? (
        <DiffCard title={subject} diffs={[diff]} lines={60} />
      ) : (
        <pre className="wrap-anywhere whitespace-pre-wrap text-sm">{subject}</pre>
      )}
      <p className="wrap-anywhere -mt-1 text-muted text-sm">
        {showInvisible(reason)
          .split(/`([^`]+)`/)
          .map((part, index) =>
            index % 2 ? (
              <code key={index} className="text-xs">
                {part}
              </code>
            ) : (
              part
            ),
          )}
      </p>
      <Decision onDeny={onAnswer}>
        <Button variant="primary" onClick={() => onAnswer({ kind: 'allow' })}>
          Allow once
        </Button>
      </Decision>
      {/* A row of their own: Deny stays where it is, and Always stays beside the pattern that it stores. */}
      {isOwner && grants.length > 0 && (
        <div className="flex phone:flex-wrap items-center gap-2">
          <Button
            className="min-w-0 shrink! py-0.5 text-left"
            onClick={() => onAnswer({ kind: 'allow', remember: 'conversation' })}
          >
            <span className="wrap-anywhere">
              Allow <Grants grants={grants} /> in this conversation
            </span>
          </Button>
          <Button
            title="Allow the same in every conversation of this project. You can take it back in Settings."
            onClick={() => onAnswer({ kind: 'allow', remember: 'always' })}
          >
            Always in this project
          </Button>
        </div>
      )}
    </>
  )
}

function Grants({ grants }: { grants: Grant[] }) {
  return grants.map((grant, index) => {
    const [before, pattern, after] = describeGrant(grant)
    // The whole line stands above the buttons already.
    const long = grant.exact && (pattern.length > 60 || pattern.includes('\n'))
    return (
      <span key={`${grant.tool} ${grant.pattern}`}>
        {index > 0 && ', '}
        {before}
        {long ? 'this line' : pattern && <code className="font-normal text-sm">{showInvisible(pattern)}</code>}
        {after}
      </span>
    )
  })
}
