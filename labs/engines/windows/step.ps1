# Runs a step so that its first failing command ends it. Windows PowerShell has no setting that does this for
# programs, so each statement that runs a command gets a look at $LASTEXITCODE, on the same line.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$OutputEncoding = New-Object Text.UTF8Encoding $false

function Add-LabChecks([string] $Text) {
    $problems = $null
    $tree = [Management.Automation.Language.Parser]::ParseInput($Text, [ref] $null, [ref] $problems)
    if ($problems) {
        throw "line $($problems[0].Extent.StartLineNumber): $($problems[0].Message)"
    }
    $check = '; if ($global:LASTEXITCODE) { throw "lab-exit $global:LASTEXITCODE" }'
    $added = @{}
    foreach ($node in $tree.FindAll({ $true }, $true)) {
        if ($node.GetType().Name -notin 'PipelineAst', 'AssignmentStatementAst') { continue }
        if ($node.Parent.GetType().Name -notin 'NamedBlockAst', 'StatementBlockAst') { continue }
        # The statement around a $(...) or @(...) looks for it.
        if ($node.Parent.Parent.GetType().Name -in 'SubExpressionAst', 'ArrayExpressionAst') { continue }
        if (-not $node.Find({ $args[0].GetType().Name -eq 'CommandAst' }, $false)) { continue }
        $added[$node.Extent.StartOffset] += '$global:LASTEXITCODE = 0; '
        # After --%, the rest of the line would be the program's arguments.
        $added[$node.Extent.EndOffset] += $(if ($node.Extent.Text.Contains('--%')) { "`n" }) + $check
    }
    foreach ($offset in $added.Keys | Sort-Object -Descending) {
        $Text = $Text.Insert($offset, $added[$offset])
    }
    $Text
}

try {
    & ([scriptblock]::Create((Add-LabChecks ([IO.File]::ReadAllText($args[0]))))) | Out-Default
} catch {
    if ("$_" -match '^lab-exit (-?\d+)$') { exit [int] $Matches[1] }
    [Console]::Error.WriteLine("error: $_")
    exit 1
}
exit 0
