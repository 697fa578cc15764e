"""Numbers, durations and times as answers print them."""

from stepwell.language.times.instants import show_time as show_time
from stepwell.results.formatting import plural as plural, show_duration as show_duration, show_number as show_number
