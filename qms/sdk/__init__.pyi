# Tables
# isort: split
from frame.assignments.models import Assignable as Assignable
from frame.audit.guards import guards_installed as guards_installed
from frame.audit.verification import Verification as Verification
from frame.records.fields import long_text as long_text
from frame.records.fields import person as person
from frame.records.models import Attached as Attached
from frame.records.models import Attachment as Attachment
from frame.records.models import AuditEntry as AuditEntry
from frame.records.models import EventKind as EventKind
from frame.records.models import Listed as Listed
from frame.records.models import Record as Record
from frame.records.models import Scope as Scope
from frame.records.models import Signature as Signature
from frame.records.models import StoredFile as StoredFile
from frame.records.models import User as User
from frame.records.models import content_of as content_of
from frame.records.roles import DOERS as DOERS
from frame.records.roles import EVERYONE as EVERYONE
from frame.records.roles import OVERSEERS as OVERSEERS
from frame.records.roles import PEOPLE as PEOPLE
from frame.records.roles import QUALITY_READERS as QUALITY_READERS
from frame.records.roles import QUALITY_STAFF as QUALITY_STAFF
from frame.records.roles import WRITERS as WRITERS
from frame.records.roles import Role as Role
from frame.records.roles import Roles as Roles
from frame.records.tables import insert_all as insert_all
from frame.records.trigrams import word_indexes as word_indexes
from frame.site.models import Area as Area
from frame.site.models import Setting as Setting
from frame.site.models import Team as Team
from frame.site.models import area as area
from frame.site.numbers import Series as Series
from frame.site.words import Term as Term

# Services
# isort: split
from frame.assignments.owners import assign as assign
from frame.evidence.services import MAX_ATTACHMENT_MB as MAX_ATTACHMENT_MB
from frame.notifications.outgoing import notify as notify
from frame.notifications.outgoing import publish as publish
from frame.phrases import Phrase as Phrase
from frame.phrases import outcomes as outcomes
from frame.records.acting import acting as acting
from frame.records.acting import save as save
from frame.records.acting import service as service
from frame.records.acting import system_user as system_user
from frame.records.background import enqueue as enqueue
from frame.records.background import only_one as only_one
from frame.records.refusals import Conflict as Conflict
from frame.records.refusals import Refused as Refused
from frame.records.signing import Proof as Proof
from frame.records.signing import canonical as canonical
from frame.records.signing import digest_of as digest_of
from frame.records.signing import sign as sign
from frame.records.signing import sign_all as sign_all
from frame.site.current import site as site

# Workflows and other hooks
# isort: split
from frame.assignments.declaring import Assignments as Assignments
from frame.assignments.forms import owner_field as owner_field
from frame.audit.exceptions import ExceptionKind as ExceptionKind
from frame.audit.exceptions import entered_late as entered_late
from frame.audit.stories import InStory as InStory
from frame.records.forms import DayField as DayField
from frame.records.forms import ReasonForm as ReasonForm
from frame.records.forms import StepForm as StepForm
from frame.records.forms import text_area as text_area
from frame.records.signing import refuse_own_work as refuse_own_work
from frame.registry import Choice as Choice
from frame.registry import Hook as Hook
from frame.registry import Listener as Listener
from frame.registry import register as register
from frame.setup.access import title_of as title_of
from frame.site.current import BeforeSwitchingOff as BeforeSwitchingOff
from frame.site.current import active as active
from frame.site.kept_rows import Kept as Kept
from frame.workflow.approval import Approvable as Approvable
from frame.workflow.approval import DraftChanging as DraftChanging
from frame.workflow.approval import approval_steps as approval_steps
from frame.workflow.approval import last_approver as last_approver
from frame.workflow.approval import may_change as may_change
from frame.workflow.approval import next_version as next_version
from frame.workflow.conditions import OWN_WORK as OWN_WORK
from frame.workflow.conditions import Check as Check
from frame.workflow.conditions import Condition as Condition
from frame.workflow.conditions import Finds as Finds
from frame.workflow.conditions import Must as Must
from frame.workflow.conditions import MustNot as MustNot
from frame.workflow.conditions import NoneOf as NoneOf
from frame.workflow.conditions import Obstacle as Obstacle
from frame.workflow.conditions import Sifted as Sifted
from frame.workflow.conditions import own_work as own_work
from frame.workflow.conditions import shared as shared
from frame.workflow.queues import Group as Group
from frame.workflow.queues import Queue as Queue
from frame.workflow.queues import Watch as Watch
from frame.workflow.second_signature import Proposable as Proposable
from frame.workflow.second_signature import second_signature as second_signature
from frame.workflow.standing import links as links
from frame.workflow.steps import AddedNeeds as AddedNeeds
from frame.workflow.steps import AfterStep as AfterStep
from frame.workflow.steps import Shows as Shows
from frame.workflow.steps import Step as Step
from frame.workflow.steps import revision as revision
from frame.workflow.steps import step_named as step_named
from frame.workflow.versions import Versioned as Versioned
from frame.workflow.workflows import Steps as Steps
from frame.workflow.workflows import Workflow as Workflow

# Pages and API
# isort: split
from frame.api.endpoint import Endpoint as Endpoint
from frame.api.routing import RecordEndpoint as RecordEndpoint
from frame.api.routing import route as route
from frame.api.routing import serve as serve
from frame.api.serializers import RecordSerializer as RecordSerializer
from frame.api.viewset import RecordViewSet as RecordViewSet
from frame.api.viewset import writes as writes
from frame.assignments.admin import AssignableAdmin as AssignableAdmin
from frame.assignments.admin import assignment_filters as assignment_filters
from frame.documents.downloads import file_name as file_name
from frame.metrics.kinds import Bars as Bars
from frame.metrics.kinds import MedianDays as MedianDays
from frame.metrics.kinds import Number as Number
from frame.metrics.kinds import Rate as Rate
from frame.metrics.kinds import Tally as Tally
from frame.pages.exports import csv_pieces as csv_pieces
from frame.pages.page import Menu as Menu
from frame.pages.page import Request as Request
from frame.pages.page import Section as Section
from frame.pages.page import download as download
from frame.pages.page import page as page
from frame.pages.page import render_page as render_page
from frame.pages.panels import Panel as Panel
from frame.pages.panels import charts_panel as charts_panel
from frame.pages.panels import latest_table as latest_table
from frame.pages.panels import panel as panel
from frame.pages.panels import records_table as records_table
from frame.pages.panels import table as table
from frame.pages.record_admin import RecordAdmin as RecordAdmin
from frame.pages.selection import select as select
from frame.records.display import Badge as Badge
from frame.records.display import Link as Link
from frame.records.display import as_stored as as_stored
from frame.records.display import as_written as as_written
from frame.records.display import value_of as value_of
from frame.records.filtering import ConditionFilter as ConditionFilter
from frame.records.filtering import ListFilter as ListFilter
from frame.records.times import within as within
from frame.site.filtering import AreaFilter as AreaFilter

# Documents
# isort: split
from frame.documents.issuing import flag as flag
from frame.documents.issuing import flag_resting_on as flag_resting_on
from frame.documents.issuing import issue as issue
from frame.documents.issuing import numbered as numbered
from frame.documents.types import DocumentType as DocumentType
from frame.printing import blocks as blocks
from frame.printing.blocks import Document as Document
from frame.printing.charts import scatter as scatter
from frame.printing.evidence import Evidence as Evidence
from frame.printing.pdf import Printing as Printing
from frame.printing.progress import counted as counted
from frame.printing.stamp import stamped as stamped

# Imports
# isort: split
from frame.imports.kinds import Column as Column
from frame.imports.kinds import Count as Count
from frame.imports.kinds import GraveCount as GraveCount
from frame.imports.kinds import Job as Job
from frame.imports.kinds import Kind as Kind
from frame.imports.kinds import Row as Row
from frame.imports.kinds import Type as Type
from frame.imports.kinds import choice_named as choice_named
from frame.imports.leaving import OnWithdrawal as OnWithdrawal
from frame.imports.leaving import Shared as Shared

# The plant's records
# isort: split
from apps.capa.admin import SingleRecordAdmin as SingleRecordAdmin
from apps.capa.documents.report import ReportSection as ReportSection
from apps.capa.documents.sections import CasesOfBatch as CasesOfBatch
from apps.capa.evidence import before_and_after as before_and_after
from apps.capa.exceptions import RISK_LOWERED as RISK_LOWERED
from apps.capa.models import Action as Action
from apps.capa.models import Advisor as Advisor
from apps.capa.models import ListEntry as ListEntry
from apps.capa.models import Nonconformance as Nonconformance
from apps.capa.models.nonconformance import CaseOrigin as CaseOrigin
from apps.capa.models.site import pick as pick
from apps.capa.names import QUALITY as QUALITY
from apps.capa.rules import OriginRules as OriginRules
from apps.capa.services.batches import hold_batches as hold_batches
from apps.capa.services.reporting import open_nonconformances as open_nonconformances
from apps.capa.services.reporting import report_nonconformance as report_nonconformance
from apps.capa.services.suggestions import advice_on_words as advice_on_words
from apps.inspections.authorship import authors_of as authors_of
from apps.inspections.authorship import none_by as none_by
from apps.inspections.imports.batches import checked_batch as checked_batch
from apps.inspections.judging.counts import Lot as Lot
from apps.inspections.judging.counts import LotSizes as LotSizes
from apps.inspections.models import InspectionCard as InspectionCard
from apps.inspections.models import LabInvestigation as LabInvestigation
from apps.inspections.models import Result as Result
from apps.inspections.names import SEND_RESULTS as SEND_RESULTS
from apps.inspections.services.cards import judge_again as judge_again
from apps.inspections.services.cards import void_results as void_results
from apps.inspections.worksheets.storing import CardsJudged as CardsJudged
from apps.inspections.worksheets.storing import CountsJudged as CountsJudged
from apps.inspections.worksheets.storing import EquipmentUsed as EquipmentUsed
from apps.products.conditions import Blocker as Blocker
from apps.products.conditions import ReleaseCondition as ReleaseCondition
from apps.products.documents.package import PackageSection as PackageSection
from apps.products.documents.review import Figure as Figure
from apps.products.documents.review import Period as Period
from apps.products.documents.review import ReviewSection as ReviewSection
from apps.products.equipment import EquipmentRegister as EquipmentRegister
from apps.products.fields import BatchesField as BatchesField
from apps.products.fields import BatchField as BatchField
from apps.products.labels import BatchLabel as BatchLabel
from apps.products.models import Batch as Batch
from apps.products.models import Characteristic as Characteristic
from apps.products.models import Consumption as Consumption
from apps.products.models import Hold as Hold
from apps.products.models import Limit as Limit
from apps.products.models import Product as Product
from apps.products.models import Specification as Specification
from apps.products.models.product import validate_code as validate_code
from apps.products.names import CREATE_BATCHES as CREATE_BATCHES
from apps.products.names import LABORATORY as LABORATORY
from apps.products.services.batches import create_batch as create_batch
from apps.products.services.batches import find_batches as find_batches
from apps.products.services.batches import register_batches as register_batches
from apps.products.services.holds import deciders as deciders
from apps.products.services.holds import lift_every_hold_of as lift_every_hold_of
from apps.products.services.holds import place_holds as place_holds
from apps.products.trends import Mark as Mark
from apps.products.trends import TrendMarks as TrendMarks
from apps.streams.models import Stream as Stream
from apps.streams.models import Variable as Variable
from apps.streams.summaries import readings_of as readings_of

# Samples that are no release test
# isort: split
from apps.inspections.admin.samples import sample_results as sample_results
from apps.inspections.models import ReportableResult as ReportableResult
from apps.inspections.models import Sample as Sample
from apps.inspections.samples.endpoint import serve_results as serve_results
from apps.inspections.samples.files import result_files as result_files
from apps.inspections.samples.kinds import Impact as Impact
from apps.inspections.samples.kinds import SampleKind as SampleKind
from apps.inspections.samples.services import record_sample_results as record_sample_results
from apps.inspections.samples.services import register_sample as register_sample
from apps.inspections.samples.services import register_samples as register_samples
from apps.inspections.samples.values import repeated_values as repeated_values
from apps.inspections.submissions import Name as Name
from apps.inspections.submissions import Submission as Submission
from apps.inspections.submissions import Time as Time
from apps.products.services.programmes import programme_from as programme_from

# Tests
# isort: split
from frame.conformance import check_record_type as check_record_type
