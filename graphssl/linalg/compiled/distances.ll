; out[i] = the squared distance between row i / n_candidates of the queries and row candidates[i] of the data, for
; i < n_pairs, in double precision. A row is read as whole vectors, and then number by number. Each lane of the vectors
; is summed in the rows' own precision. If that overflows or may underflow, the whole row is read number by number.
define void @squared_distances(i64 %n_pairs, i64 %n_candidates, i64 %n_columns,
                               ptr %queries, ptr %data, ptr %candidates, ptr %out) {
entry:
  %in_vectors = and i64 %n_columns, -$width
  %is_empty = icmp sle i64 %n_pairs, 0
  br i1 %is_empty, label %exit, label %pair

pair:
  %i = phi i64 [0, %entry], [%next_i, %finish_pair]
  %query = udiv i64 %i, %n_candidates
  %x_start = mul i64 %query, %n_columns
  %x = getelementptr $number, ptr %queries, i64 %x_start
  %candidate_at = getelementptr i64, ptr %candidates, i64 %i
  %candidate = load i64, ptr %candidate_at
  %y_start = mul i64 %candidate, %n_columns
  %y = getelementptr $number, ptr %data, i64 %y_start
  ; The next candidate's row is asked for early, as it is seldom in the cache.
  %next_i = add i64 %i, 1
  %done = icmp sge i64 %next_i, %n_pairs
  %later_i = select i1 %done, i64 %i, i64 %next_i
  %later_at = getelementptr i64, ptr %candidates, i64 %later_i
  %later = load i64, ptr %later_at
  %later_start = mul i64 %later, %n_columns
  %later_row = getelementptr $number, ptr %data, i64 %later_start
  br label %test_vector

test_vector:
  %v = phi i64 [0, %pair], [%next_v, %add_vector]
  %sums = phi $row [zeroinitializer, %pair], [%next_sums, %add_vector]
  %bits = phi $bits [zeroinitializer, %pair], [%next_bits, %add_vector]
  %more_vectors = icmp slt i64 %v, %in_vectors
  br i1 %more_vectors, label %add_vector, label %reduce

add_vector:
  %xs_at = getelementptr $number, ptr %x, i64 %v
  %xs = load $row, ptr %xs_at, align 4
  %ys_at = getelementptr $number, ptr %y, i64 %v
  %ys = load $row, ptr %ys_at, align 4
  %later_part = getelementptr $number, ptr %later_row, i64 %v
  call void @llvm.prefetch.p0(ptr %later_part, i32 0, i32 3, i32 1)
  %differences = fsub $row %xs, %ys
  %squares = fmul contract $row %differences, %differences
  %next_sums = fadd contract $row %sums, %squares
  %difference_bits = bitcast $row %differences to $bits
  %next_bits = or $bits %bits, %difference_bits
  %next_v = add i64 %v, $width
  br label %test_vector

reduce:
  %wides = $widen $row %sums to $sums
  %vector_sum = call reassoc double @llvm.vector.reduce.fadd.v${width}f64(double 0.0, $sums %wides)
  %differ = icmp ne $bits %bits, zeroinitializer
  %differing_lanes = bitcast <$width x i1> %differ to i$width
  %are_equal = icmp eq i$width %differing_lanes, 0
  %is_large_enough = fcmp ogt double %vector_sum, 1.0e-25
  %is_finite = fcmp olt double %vector_sum, 0x7FF0000000000000
  %is_in_range = and i1 %is_large_enough, %is_finite
  %is_safe = or i1 %is_in_range, %are_equal
  %first_c = select i1 %is_safe, i64 %in_vectors, i64 0
  %first_sum = select i1 %is_safe, double %vector_sum, double 0.0
  br label %test_number

test_number:
  %c = phi i64 [%first_c, %reduce], [%next_c, %add_number]
  %sum = phi double [%first_sum, %reduce], [%next_sum, %add_number]
  %more_numbers = icmp slt i64 %c, %n_columns
  br i1 %more_numbers, label %add_number, label %finish_pair

add_number:
  %x_at = getelementptr $number, ptr %x, i64 %c
  %x_c = load $number, ptr %x_at, align 4
  %y_at = getelementptr $number, ptr %y, i64 %c
  %y_c = load $number, ptr %y_at, align 4
  %difference = fsub $number %x_c, %y_c
  %wide = $widen $number %difference to double
  %square = fmul double %wide, %wide
  %next_sum = fadd double %sum, %square
  %next_c = add i64 %c, 1
  br label %test_number

finish_pair:
  %out_at = getelementptr double, ptr %out, i64 %i
  store double %sum, ptr %out_at
  br i1 %done, label %exit, label %pair

exit:
  ret void
}

declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare double @llvm.vector.reduce.fadd.v${width}f64(double, $sums)
